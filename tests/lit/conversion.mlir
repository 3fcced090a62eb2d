// RUN: %regraft apply %S/rules.pdll %s --rules Lower --driver conversion \
// RUN:   --split-input-file --verify-diagnostics | %filecheck %s

%x = "low.source"() : () -> i32
// expected-error @+1 {{failed to legalize operation 'high.mul'}}
%y = "high.mul"(%x, %x) : (i32, i32) -> i32

// -----

%x = "low.source"() : () -> i32
// expected-error-re @below {{operation '{{[a-z]+}}.add'}}
// expected-note @below {{'Add' does not apply}}
%y = "high.add"(%x) : (i32) -> i32

// -----

// CHECK-NOT: high.
// CHECK: "low.add"
%x = "low.source"() : () -> i32
%y = "high.add"(%x, %x) : (i32, i32) -> i32
