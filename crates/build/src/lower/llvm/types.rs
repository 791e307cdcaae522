//! Types, and their constants.

use super::ffi::{c_api, handles};
use super::{Context, Value, context};

handles!(Type);

c_api! {
    fn function_type(result: Type, parameters: *const Type, count: u32, variadic: i32) -> Type = LLVMFunctionType;
    fn integer_type(context: Context, bits: u32) -> Type = LLVMIntTypeInContext;
    fn pointer_type(context: Context, space: u32) -> Type = LLVMPointerTypeInContext;
    fn inline_asm(signature: Type, text: *const u8, len: usize, constraints: *const u8, constraints_len: usize, side_effects: i32, aligns_stack: i32, dialect: u32, throws: i32) -> Value = LLVMGetInlineAsm;
}

impl Type {
    c_api! {
        /// As in IR: `float`, `i128`, `ptr addrspace(3)`.
        pub fn name(self: Self) -> String = LLVMPrintTypeToString;
        pub fn space(self: Self) -> u32 = LLVMGetPointerAddressSpace;
        pub fn result(self: Self) -> Type = LLVMGetReturnType;
        pub fn is_sized(self: Self) -> bool = LLVMTypeIsSized;
        pub fn undefined(self: Self) -> Value = LLVMGetUndef;
        pub fn zero(self: Self) -> Value = LLVMConstNull;
        pub fn float_constant(self: Self, value: f64) -> Value = LLVMConstReal;
        pub fn array(self: Self, len: u64) -> Type = LLVMArrayType2;
        pub fn vector(self: Self, len: u32) -> Type = LLVMVectorType;
        pub fn float() -> Type = LLVMFloatType;
        pub fn double() -> Type = LLVMDoubleType;
        pub fn void() -> Type = LLVMVoidType;
        fn kind(self: Self) -> u32 = LLVMGetTypeKind;
        fn width(self: Self) -> u32 = LLVMGetIntTypeWidth;
        fn integer_constant(self: Self, bits: u64, is_signed: i32) -> Value = LLVMConstInt;
        fn constant_of_words(self: Self, count: u32, words: &[u64; 2]) -> Value = LLVMConstIntOfArbitraryPrecision;
    }

    pub fn integer_bits(self) -> Option<u32> {
        const INTEGER: u32 = 8;
        (self.kind() == INTEGER).then(|| self.width())
    }

    pub fn is_aggregate(self) -> bool {
        const STRUCT_AND_ARRAY: [u32; 2] = [10, 11];
        STRUCT_AND_ARRAY.contains(&self.kind())
    }

    pub fn is_pointer(self) -> bool {
        const POINTER: u32 = 12;
        self.kind() == POINTER
    }

    /// An integer of this type.
    pub fn constant(self, value: i64) -> Value {
        self.integer_constant(value.cast_unsigned(), 1)
    }

    /// The low bits of a number.
    pub fn wide_constant(self, value: i128) -> Value {
        self.constant_of_words(2, &[value as u64, (value >> 64) as u64])
    }

    pub fn integer(bits: u32) -> Self {
        integer_type(context(), bits)
    }

    pub fn pointer(space: u32) -> Self {
        pointer_type(context(), space)
    }

    /// The type of a function that takes these values and returns `self`.
    pub fn taking(self, arguments: &[Value]) -> Self {
        let parameters: Vec<_> = arguments.iter().map(|argument| argument.type_of()).collect();
        function_type(self, parameters.as_ptr(), parameters.len() as u32, 0)
    }

    /// PTX, as a function of this type that the optimiser keeps in its place.
    pub fn assembly(self, ptx: &str, constraints: &str) -> Value {
        inline_asm(self, ptx.as_ptr(), ptx.len(), constraints.as_ptr(), constraints.len(), 1, 0, 0, 0)
    }
}
