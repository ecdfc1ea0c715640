// A valley in UTM coordinates, with a river inside it. Mesh it with: gmsh -2 valley.geo
east = 452000;
north = 5411000;
size = 170;

Point(1) = {east, north + 300, 0, size};
Point(2) = {east + 2500, north - 200, 0, size};
Point(3) = {east + 6000, north + 100, 0, size};
Point(4) = {east + 6000, north + 1500, 0, size};
Point(5) = {east + 6000, north + 3200, 0, size};
Point(6) = {east + 3200, north + 3700, 0, size};
Point(7) = {east, north + 3000, 0, size};
Point(8) = {east, north + 1900, 0, size};
Point(9) = {east + 1500, north + 2300, 0, size};
Point(10) = {east + 3000, north + 1500, 0, size};
Point(11) = {east + 4500, north + 1900, 0, size};

Spline(1) = {1, 2, 3};
Line(2) = {3, 4};
Line(3) = {4, 5};
Spline(4) = {5, 6, 7};
Line(5) = {7, 8};
Line(6) = {8, 1};
Spline(7) = {8, 9, 10, 11, 4};

Curve Loop(1) = {1, 2, -7, 6};
Plane Surface(1) = {1};
Curve Loop(2) = {7, 3, 4, 5};
Plane Surface(2) = {2};

Physical Curve("lake") = {2, 3};
Physical Curve("river") = {7};
Physical Surface("fields") = {1};
Physical Surface("forest") = {2};
