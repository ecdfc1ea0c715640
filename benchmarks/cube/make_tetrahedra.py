#!/usr/bin/env python3
"""Mesh the unit cube with Gmsh's unstructured tetrahedra. The default size gives about 250,000 unknowns at order 2."""

import argparse

import gmsh


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("--size", type=float, default=0.0295, help="the length of an edge")
    arguments = parser.parse_args()

    gmsh.initialize()
    cube = gmsh.model.occ.addBox(0, 0, 0, 1, 1, 1)
    gmsh.model.occ.synchronize()
    gmsh.model.addPhysicalGroup(3, [cube], name="cube")
    for name, height in (("bottom", 0), ("top", 1)):
        sides = gmsh.model.getEntitiesInBoundingBox(-1, -1, height - 0.1, 2, 2, height + 0.1, dim=2)
        gmsh.model.addPhysicalGroup(2, [tag for _, tag in sides], name=name)
    gmsh.option.setNumber("Mesh.MeshSizeMin", arguments.size)
    gmsh.option.setNumber("Mesh.MeshSizeMax", arguments.size)
    gmsh.model.mesh.generate(3)
    gmsh.write(arguments.file)
    gmsh.finalize()


if __name__ == "__main__":
    main()
