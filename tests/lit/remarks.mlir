// RUN: %regraft transform %S/rules.pdll %s --verify-diagnostics | %filecheck %s

// CHECK: func.func @f
func.func @f(%x: i32) -> i32 {
  %y = "demo.copy"(%x) : (i32) -> i32 // expected-remark {{a copy}}
  %z = "demo.copy"(%y) : (i32) -> i32
  // expected-remark-re @above {{of {{[[:digit:]]+}} value}}
  return %z : i32
}
