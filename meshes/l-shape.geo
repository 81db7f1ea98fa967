// The unit square less its upper right quarter, refined at the re-entrant corner.  gmsh -2 l-shape.geo
DefineConstant[ h = 0.04 ];
Point(1) = {0, 0, 0, h}; Point(2) = {0.5, 0, 0, h}; Point(3) = {1, 0, 0, h}; Point(4) = {1, 0.5, 0, h};
Point(5) = {0.5, 0.5, 0, h / 4}; Point(6) = {0.5, 1, 0, h}; Point(7) = {0, 1, 0, h};
Line(1) = {1, 2}; Line(2) = {2, 3}; Line(3) = {3, 4}; Line(4) = {4, 5};
Line(5) = {5, 6}; Line(6) = {6, 7}; Line(7) = {7, 1}; Line(8) = {2, 5};
Curve Loop(1) = {1, 8, 5, 6, 7}; Plane Surface(1) = {1};
Curve Loop(2) = {2, 3, 4, -8}; Plane Surface(2) = {2};

Physical Curve("dirichlet", 1) = {1, 2, 4, 5, 6, 7};
Physical Curve("output", 2) = {3};
Physical Curve("left", 3) = {7};
Physical Curve("right", 4) = {3};
Physical Curve("bottom", 5) = {1, 2};
Physical Curve("top", 6) = {6};
Physical Curve("notch", 7) = {4, 5};
Physical Surface("upright", 10) = {1};
Physical Surface("foot", 11) = {2};
