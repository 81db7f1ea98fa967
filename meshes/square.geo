// The benchmark's unit square, unstructured.  gmsh -2 square.geo
DefineConstant[ h = 0.03 ];
Point(1) = {0, 0, 0, h}; Point(2) = {1, 0, 0, h}; Point(3) = {1, 1, 0, h}; Point(4) = {0, 1, 0, h};
Line(1) = {1, 2}; Line(2) = {2, 3}; Line(3) = {3, 4}; Line(4) = {4, 1};
Curve Loop(1) = {1:4};
Plane Surface(1) = {1};

Physical Curve("dirichlet", 1) = {1, 3, 4};
Physical Curve("output", 2) = {2};
Physical Curve("left", 3) = {4};
Physical Curve("right", 4) = {2};
Physical Curve("bottom", 5) = {1};
Physical Curve("top", 6) = {3};
Physical Surface("domain", 10) = {1};
