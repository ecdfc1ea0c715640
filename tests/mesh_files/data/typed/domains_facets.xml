<dolfin>
<mesh_function type="uint" dim="2" size="4">
<entity index="0" value="1"/>
<entity index="1" value="2"/>
<entity index="2" value="2"/>
<entity index="3" value="0"/>
</mesh_function>
</dolfin>
