<?xml version="1.0"?>
<dolfin>
<mesh celltype="tetrahedron" dim="3">
<vertices size="4">
<vertex index="1" x="2" y="0" z="0"/>
<vertex index="0" x="0" y="0" z="0"/>
<vertex index="2" x="0" y="3" z="0"/>
<vertex index="3" x="0" y="0" z="5"/>
</vertices>
<cells size="1"><tetrahedron index="0" v0="3" v1="1" v2="2" v3="0"/></cells>
<domains>
<mesh_value_collection type="uint" dim="2" size="2">
<value cell_index="0" local_entity="3" value="8"/>
<value cell_index="0" local_entity="0" value="18446744073709551615"/>
</mesh_value_collection>
<mesh_value_collection type="uint" dim="3" size="1"><value cell_index="0" local_entity="0" value="2"/></mesh_value_collection>
</domains>
</mesh>
</dolfin>
