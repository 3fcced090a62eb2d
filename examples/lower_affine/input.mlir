// Adds each element to the one at a third of its index, and returns the first.
func.func @main() -> i32 {
  %m = memref.alloca() : memref<12xi32>
  affine.for %i = 0 to 12 {
    %n = arith.index_cast %i : index to i32
    affine.store %n, %m[%i] : memref<12xi32>
  }
  affine.for %i = 1 to 12 {
    %a = affine.load %m[%i] : memref<12xi32>
    %b = affine.load %m[%i floordiv 3] : memref<12xi32>
    %sum = arith.addi %a, %b : i32
    affine.store %sum, %m[%i floordiv 3] : memref<12xi32>
  }
  %first = affine.load %m[0] : memref<12xi32>
  return %first : i32
}
