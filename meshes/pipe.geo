// A thick-walled pipe along the first axis, with an insulated bore.  gmsh -3 pipe.geo
SetFactory("OpenCASCADE");
DefineConstant[ h = 0.09 ];
Mesh.MeshSizeMax = h;
Cylinder(1) = {0, 0.5, 0.5, 1, 0, 0, 0.5};
Cylinder(2) = {0, 0.5, 0.5, 1, 0, 0, 0.2};
BooleanDifference(3) = { Volume{1}; Delete; }{ Volume{2}; Delete; };

e = 1e-3;
left() = Surface In BoundingBox{-e, -1, -1, e, 2, 2};
right() = Surface In BoundingBox{1 - e, -1, -1, 1 + e, 2, 2};
bore() = Surface In BoundingBox{-e, 0.2, 0.2, 1 + e, 0.8, 0.8};
wall() = Surface{:};
wall() -= {left(), right(), bore()};
Physical Surface("dirichlet", 1) = {left(), wall()};
Physical Surface("output", 2) = {right()};
Physical Surface("left", 3) = {left()};
Physical Surface("right", 4) = {right()};
Physical Surface("wall", 5) = {wall()};
Physical Surface("bore", 6) = {bore()};
Physical Volume("domain", 10) = {3};
