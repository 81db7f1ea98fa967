// A valley aquifer of 3 km x 2 km, in metres: sand, with a buried gravel channel and a lens of clay.
// gmsh -2 aquifer.geo
DefineConstant[ h = 60 ];
Mesh.MeshSizeMax = h;

// The outline, anticlockwise. The hills are to the west and the river is to the east.
Point(1) = {0, 0, 0}; Point(2) = {2900, 0, 0}; Point(3) = {2990, 330, 0}; Point(4) = {2930, 700, 0};
Point(5) = {2850, 1050, 0}; Point(6) = {2960, 1550, 0}; Point(7) = {2900, 2000, 0}; Point(8) = {0, 2000, 0};
Point(9) = {110, 1400, 0}; Point(10) = {130, 1100, 0}; Point(11) = {60, 500, 0};
Line(1) = {1, 2}; Spline(2) = {2, 3, 4}; Line(3) = {4, 5}; Spline(4) = {5, 6, 7};
Line(5) = {7, 8}; Line(6) = {8, 9}; Line(7) = {9, 10}; Spline(8) = {10, 11, 1};

// The channel's banks
Point(12) = {900, 1130, 0}; Point(13) = {1900, 720, 0}; Point(14) = {1950, 1060, 0}; Point(15) = {950, 1440, 0};
Spline(9) = {10, 12, 13, 4}; Spline(10) = {5, 14, 15, 9};

// The lens
Point(16) = {600, 520, 0}; Point(17) = {950, 280, 0}; Point(18) = {1400, 400, 0}; Point(19) = {1050, 700, 0};
Spline(11) = {16, 17, 18, 19, 16};

Curve Loop(1) = {1, 2, -9, 8}; Curve Loop(2) = {11};
Curve Loop(3) = {9, 3, 10, 7}; Curve Loop(4) = {-10, 4, 5, 6};
Plane Surface(1) = {1, 2}; Plane Surface(2) = {2}; Plane Surface(3) = {3}; Plane Surface(4) = {4};

// Smaller cells around the wells of runs/aquifer.toml
Point(20) = {1500, 1050, 0}; Point(21) = {2100, 1550, 0};
Point{20} In Surface{3}; Point{21} In Surface{4};
Field[1] = Distance; Field[1].PointsList = {20, 21};
Field[2] = MathEval; Field[2].F = Sprintf("%g + 0.2 * F1", h / 5);
Background Field = 2;

Physical Curve("river", 1) = {2, 3, 4};
Physical Curve("hills", 2) = {6, 7, 8};
Physical Curve("south", 3) = {1};
Physical Curve("north", 4) = {5};
Physical Surface("sand", 10) = {1, 4};
Physical Surface("gravel", 11) = {3};
Physical Surface("clay", 12) = {2};
