// A plate with a hole, in millimetres, as curved triangles. Mesh it with: gmsh -2 -order 2 plate.geo
SetFactory("OpenCASCADE");
Rectangle(1) = {0, 0, 0, 200, 100};
Disk(2) = {70, 50, 0, 20};
BooleanDifference(3) = {Surface{1}; Delete;}{Surface{2}; Delete;};
Mesh.MeshSizeMax = 7;

Physical Curve("clamp") = Curve In BoundingBox{-1, -1, -1, 1, 101, 1};
Physical Curve("grip") = Curve In BoundingBox{199, -1, -1, 201, 101, 1};
Physical Surface("plate") = {3};
