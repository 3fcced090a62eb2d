// A product of a matrix and a vector.
"func.func"() <{sym_name = "matvec", function_type = (memref<?x4xf32>, memref<4xf32>, memref<?xf32>) -> ()}> ({
^entry(%m: memref<?x4xf32>, %v: memref<4xf32>, %out: memref<?xf32>):
  "linalg.generic"(%m, %v, %out) <{
    indexing_maps = [affine_map<(i, k) -> (i, k)>, affine_map<(i, k) -> (k)>, affine_map<(i, k) -> (i)>],
    iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<reduction>],
    operandSegmentSizes = array<i32: 2, 1>
  }> ({
  ^body(%a: f32, %b: f32, %total: f32):
    %product = "arith.mulf"(%a, %b) : (f32, f32) -> f32
    %sum = "arith.addf"(%total, %product) : (f32, f32) -> f32
    "linalg.yield"(%sum) : (f32) -> ()
  }) : (memref<?x4xf32>, memref<4xf32>, memref<?xf32>) -> ()
  "func.return"() : () -> ()
}) : () -> ()
