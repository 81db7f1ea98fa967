// A 2 x 1 plate with three insulated holes.  gmsh -2 plate-with-holes.geo
SetFactory("OpenCASCADE");
DefineConstant[ h = 0.05 ];
Mesh.MeshSizeMax = h;
Rectangle(1) = {0, 0, 0, 2, 1};
Disk(2) = {0.5, 0.35, 0, 0.18}; Disk(3) = {1.05, 0.68, 0, 0.15}; Disk(4) = {1.55, 0.4, 0, 0.2};
BooleanDifference(5) = { Surface{1}; Delete; }{ Surface{2:4}; Delete; };

e = 1e-3;
left() = Curve In BoundingBox{-e, -e, -e, e, 1 + e, e};
right() = Curve In BoundingBox{2 - e, -e, -e, 2 + e, 1 + e, e};
bottom() = Curve In BoundingBox{-e, -e, -e, 2 + e, e, e};
top() = Curve In BoundingBox{-e, 1 - e, -e, 2 + e, 1 + e, e};
holes() = Curve In BoundingBox{e, e, -e, 2 - e, 1 - e, e};
Physical Curve("dirichlet", 1) = {left(), bottom(), top()};
Physical Curve("output", 2) = {right()};
Physical Curve("left", 3) = {left()};
Physical Curve("right", 4) = {right()};
Physical Curve("bottom", 5) = {bottom()};
Physical Curve("top", 6) = {top()};
Physical Curve("holes", 7) = {holes()};
Physical Surface("domain", 10) = {5};
