// Millimetres, far from the origin, with groups that overlap or have no name.
// gmsh two-materials.geo -   writes the five files beside it.
x = 5e5; y = 4e6; z = 30; h = 60;
For i In {0:2}
  Point(1 + i) = {x + 100 * i, y, z, h}; Point(4 + i) = {x + 100 * i, y + 100, z, h};
  Line(1 + i) = {1 + i, 4 + i};
EndFor
Point(7) = {0, 0, 0, h};
Line(4) = {1, 2}; Line(5) = {2, 3}; Line(6) = {4, 5}; Line(7) = {5, 6};
Curve Loop(1) = {4, 2, -6, -1}; Plane Surface(1) = {1};
Curve Loop(2) = {2, 7, -3, -5}; Plane Surface(2) = {2};
Physical Curve("inlet", 1) = {1};
Physical Curve(2) = {3};
Physical Curve(3) = {-1, 3:7};
Physical Surface("sand", 11) = {1};
Physical Surface("clay", 12) = {2};
Physical Surface(13) = {1, 2};

Mesh.FirstNodeTag = 100;
Mesh 2;
Mesh.MshFileVersion = 2.2;
Mesh.Binary = 0; Save "22-text.msh";
Mesh.Binary = 1; Save "22-binary.msh";
Mesh.MshFileVersion = 4.1;
Mesh.Binary = 1; Save "41-binary.msh";
Mesh.Binary = 0; Save "41-text.msh";
Mesh.SaveAll = 1; Mesh.SaveParametric = 1; Save "41-all-parametric.msh";
