// RUN: not %regraft apply %S/rules.pdll %s --split-input-file > %t.out 2> %t.err
// RUN: %filecheck %s < %t.out
// RUN: %filecheck %s --check-prefix ERR < %t.err

// CHECK: "demo.first"
"demo.first"() : () -> ()

// -----

// CHECK-NOT: demo.second
// ERR: failed_chunk.mlir:12:15: error: undefined value '%missing'
"demo.second"(%missing) : (i32) -> ()

// -----

// CHECK: "demo.third"
"demo.third"() : () -> ()
