// The unit cube with an insulated bore along the third axis.  gmsh -3 bored-block.geo
SetFactory("OpenCASCADE");
DefineConstant[ h = 0.1 ];
Mesh.MeshSizeMax = h;
Box(1) = {0, 0, 0, 1, 1, 1};
Cylinder(2) = {0.4, 0.5, 0, 0, 0, 1, 0.2};
BooleanDifference(3) = { Volume{1}; Delete; }{ Volume{2}; Delete; };

e = 1e-3;
left() = Surface In BoundingBox{-e, -1, -1, e, 2, 2};
right() = Surface In BoundingBox{1 - e, -1, -1, 1 + e, 2, 2};
bore() = Surface In BoundingBox{e, e, -1, 1 - e, 1 - e, 2};
walls() = Surface{:};
walls() -= {left(), right(), bore()};
Physical Surface("dirichlet", 1) = {left(), walls()};
Physical Surface("output", 2) = {right()};
Physical Surface("left", 3) = {left()};
Physical Surface("right", 4) = {right()};
Physical Surface("walls", 5) = {walls()};
Physical Surface("bore", 6) = {bore()};
Physical Volume("domain", 10) = {3};
