; Functions that substitute.rs puts in the place of others. Only those that are used get linked.

declare float @__nv_sinf(float)
declare float @__nv_cosf(float)
declare double @__nv_sin(double)
declare double @__nv_cos(double)

define void @launchfit.nothing() alwaysinline {
  ret void
}

; Rust has no pointers to one memory, and `asm!` needs their values.

define i32 @launchfit.shared_address(ptr %generic) alwaysinline {
  %shared = addrspacecast ptr %generic to ptr addrspace(3)
  %address = ptrtoint ptr addrspace(3) %shared to i32
  ret i32 %address
}

define i64 @launchfit.global_address(ptr %generic) alwaysinline {
  %global = addrspacecast ptr %generic to ptr addrspace(1)
  %address = ptrtoint ptr addrspace(1) %global to i64
  ret i64 %address
}

; The `libm` crate returns both results, where C's function stores them.

define { float, float } @launchfit.sincosf(float %x) alwaysinline {
  %sin = call float @__nv_sinf(float %x)
  %cos = call float @__nv_cosf(float %x)
  %one = insertvalue { float, float } poison, float %sin, 0
  %both = insertvalue { float, float } %one, float %cos, 1
  ret { float, float } %both
}

define { double, double } @launchfit.sincos(double %x) alwaysinline {
  %sin = call double @__nv_sin(double %x)
  %cos = call double @__nv_cos(double %x)
  %one = insertvalue { double, double } poison, double %sin, 0
  %both = insertvalue { double, double } %one, double %cos, 1
  ret { double, double } %both
}

; The `half` crate's conversions. It computes in f32 between two of them, which LLVM narrows to one 16-bit instruction.

define i16 @launchfit.f32_to_f16(float %x) alwaysinline {
  %narrow = fptrunc float %x to half
  %bits = bitcast half %narrow to i16
  ret i16 %bits
}

define float @launchfit.f16_to_f32(i16 %bits) alwaysinline {
  %narrow = bitcast i16 %bits to half
  %x = fpext half %narrow to float
  ret float %x
}

define double @launchfit.f16_to_f64(i16 %bits) alwaysinline {
  %narrow = bitcast i16 %bits to half
  %x = fpext half %narrow to double
  ret double %x
}

define i16 @launchfit.f32_to_bf16(float %x) alwaysinline {
  %narrow = fptrunc float %x to bfloat
  %bits = bitcast bfloat %narrow to i16
  ret i16 %bits
}

define float @launchfit.bf16_to_f32(i16 %bits) alwaysinline {
  %narrow = bitcast i16 %bits to bfloat
  %x = fpext bfloat %narrow to float
  ret float %x
}
