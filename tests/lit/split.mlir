// RUN: %regraft apply %S/rules.pdll %s --split-input-file | %filecheck %s

// CHECK: [[X:%[0-9]+]] = "demo.source"
// CHECK-NEXT: "demo.sink"([[X]])
%x = "demo.source"() : () -> i32
%y = "demo.copy"(%x) : (i32) -> i32
"demo.sink"(%y) : (i32) -> ()

// -----

// Each chunk has its own names, and its own syntax.
// CHECK: {{^// -+$}}
// CHECK: func.func @custom([[ARG:%[a-z0-9]+]]: i32)
// CHECK-NEXT: return [[ARG]]
func.func @custom(%x: i32) -> i32 {
  %y = "demo.copy"(%x) : (i32) -> i32
  return %y : i32
}
