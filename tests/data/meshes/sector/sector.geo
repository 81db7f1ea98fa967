// A quarter of the ring 1 < r < 2, and the same with a height of 1, in curved cells.
// gmsh sector.geo -   writes the files beside it.
Mesh.MeshSizeMax = 2; Mesh.MeshSizeMin = 1; Mesh.RecombinationAlgorithm = 0; Mesh.SaveGroupsOfNodes = 1;

Macro Sector
  Delete Model;
  Point(1) = {0, 0, 0}; Point(2) = {1, 0, 0}; Point(3) = {2, 0, 0}; Point(4) = {0, 2, 0}; Point(5) = {0, 1, 0};
  Line(1) = {2, 3}; Circle(2) = {3, 1, 4}; Line(3) = {4, 5}; Circle(4) = {5, 1, 2};
  Curve Loop(1) = {1:4}; Plane Surface(1) = {1};
  Transfinite Curve{1, 3} = 2; Transfinite Curve{2, 4} = 4;
  Delete Physicals;
Return

Macro Solid
  Physical Surface("inner", 1) = {out[5]}; Physical Surface("outer", 2) = {out[3]};
  Physical Volume("rock", 3) = {out[1]};
  Mesh 3; SetOrder 2;
Return

Call Sector;
Transfinite Curve{2} = 5; Recombine Surface{1};
Physical Curve("inner", 1) = {4}; Physical Curve("outer", 2) = {2}; Physical Surface("rock", 3) = {1};
Mesh.SecondOrderIncomplete = 1; Mesh 2; SetOrder 2;
Mesh.MshFileVersion = 2.2; Mesh.SaveParametric = 1;
Mesh.Binary = 0; Save "mixed-22-parametric.msh";
Mesh.Binary = 1; Save "mixed-22-parametric-binary.msh";
Mesh.Binary = 0; Mesh.SaveParametric = 0; Save "mixed.inp";
Mesh.MshFileVersion = 4.0; Save "mixed-40.msh";
Mesh.MshFileVersion = 4.1; PartitionMesh 2; Save "mixed-partitioned.msh";

Call Sector;
out[] = Extrude{0, 0, 1}{Surface{1};};
Call Solid;
Save "tetra10.msh"; Save "tetra10.inp";

Call Sector;
Transfinite Surface{1}; Recombine Surface{1};
out[] = Extrude{0, 0, 1}{Surface{1}; Layers{1}; Recombine;};
Call Solid;
Save "hexahedron20.msh"; Save "hexahedron20.med";
SetOrder 1; Mesh.SecondOrderIncomplete = 0; SetOrder 2;
Save "hexahedron27.msh"; Save "hexahedron27.inp";
