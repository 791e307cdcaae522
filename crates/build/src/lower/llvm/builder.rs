//! Makes instructions.

use super::ffi::{c_api, handles, same_in_c};
use super::{Block, Context, Module, Opcode, Predicate, Type, Value, context};

handles!(Builder);

/// What an atomic orders.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Ordering(u32);

impl Ordering {
    pub const RELAXED: Self = Self(2);
    pub const ACQUIRE: Self = Self(4);
    pub const RELEASE: Self = Self(5);
    pub const ACQUIRE_RELEASE: Self = Self(6);
    pub const SEQUENTIAL: Self = Self(7);
}

/// What an atomic does to the value that it reads.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Operation(u32);

impl Operation {
    pub const EXCHANGE: Self = Self(0);
    pub const ADD: Self = Self(1);
    pub const SUB: Self = Self(2);
    pub const AND: Self = Self(3);
    pub const OR: Self = Self(5);
    pub const XOR: Self = Self(6);
    pub const MAX: Self = Self(7);
    pub const MIN: Self = Self(8);
    pub const UNSIGNED_MAX: Self = Self(9);
    pub const UNSIGNED_MIN: Self = Self(10);
    pub const FLOAT_ADD: Self = Self(11);
}

same_in_c!(Ordering, Operation);

/// The name of an instruction, which is always empty.
type Name = &'static u8;

impl Builder {
    c_api! {
        fn create(context: Context) -> Builder = LLVMCreateBuilderInContext;
        fn move_before(self: Self, instruction: Value) = LLVMPositionBuilderBefore;
        fn move_to_end(self: Self, block: Block) = LLVMPositionBuilderAtEnd;
        fn build_call(self: Self, signature: Type, callee: Value, arguments: *const Value, count: u32, name: Name) -> Value = LLVMBuildCall2;
        fn build_cast(self: Self, opcode: Opcode, value: Value, to: Type, name: Name) -> Value = LLVMBuildCast;
        fn build_load(self: Self, what: Type, address: Value, name: Name) -> Value = LLVMBuildLoad2;
        fn build_negation(self: Self, value: Value, name: Name) -> Value = LLVMBuildNeg;
        fn build_operation(self: Self, opcode: Opcode, left: Value, right: Value, name: Name) -> Value = LLVMBuildBinOp;
        fn build_select(self: Self, condition: Value, then: Value, otherwise: Value, name: Name) -> Value = LLVMBuildSelect;
        fn build_comparison(self: Self, predicate: Predicate, left: Value, right: Value, name: Name) -> Value = LLVMBuildICmp;
        fn build_float_comparison(self: Self, predicate: u32, left: Value, right: Value, name: Name) -> Value = LLVMBuildFCmp;
        fn build_phi(self: Self, of: Type, name: Name) -> Value = LLVMBuildPhi;
        fn build_freeze(self: Self, value: Value, name: Name) -> Value = LLVMBuildFreeze;
        fn build_field(self: Self, of: Value, index: u32, name: Name) -> Value = LLVMBuildExtractValue;
        fn build_fence(self: Self, ordering: Ordering, scope: u32, name: Name) -> Value = LLVMBuildFenceSyncScope;
        fn build_return(self: Self, value: Option<Value>) -> Value = LLVMBuildRet;
        fn build_offset(self: Self, element: Type, address: Value, indices: &Value, count: u32, name: Name) -> Value = LLVMBuildGEP2;
        pub fn unreachable(self: Self) -> Value = LLVMBuildUnreachable;
        pub fn insert(self: Self, instruction: Value) = LLVMInsertIntoBuilder;
        pub fn store(self: Self, value: Value, address: Value) -> Value = LLVMBuildStore;
        pub fn copy(self: Self, target: Value, target_alignment: u32, source: Value, source_alignment: u32, bytes: Value) -> Value = LLVMBuildMemCpy;
        pub fn fill(self: Self, target: Value, byte: Value, bytes: Value, alignment: u32) -> Value = LLVMBuildMemSet;
        pub fn jump(self: Self, to: Block) -> Value = LLVMBuildBr;
        pub fn branch(self: Self, condition: Value, then: Block, otherwise: Block) -> Value = LLVMBuildCondBr;
        pub fn update(self: Self, operation: Operation, address: Value, value: Value, ordering: Ordering, scope: u32) -> Value = LLVMBuildAtomicRMWSyncScope;
        pub fn compare_exchange(self: Self, address: Value, expected: Value, new: Value, success: Ordering, failure: Ordering, scope: u32) -> Value = LLVMBuildAtomicCmpXchgSyncScope;
    }

    /// What it makes has the source line of `instruction`.
    pub fn before(instruction: Value) -> Self {
        let builder = Self::create(context());
        builder.move_before(instruction);
        builder
    }

    pub fn at_end(block: Block) -> Self {
        let builder = Self::create(context());
        builder.move_to_end(block);
        builder
    }

    pub fn call(self, result: Type, callee: Value, arguments: &[Value]) -> Value {
        self.build_call(result.taking(arguments), callee, arguments.as_ptr(), arguments.len() as u32, &0)
    }

    /// `value` itself, if it has that type.
    /// Calls the intrinsic that has this name after `llvm.`.
    pub fn intrinsic(self, module: Module, result: Type, name: &str, arguments: &[Value]) -> Value {
        self.call(result, module.declare(&format!("llvm.{name}"), result.taking(arguments)), arguments)
    }

    pub fn cast(self, opcode: Opcode, value: Value, to: Type) -> Value {
        self.build_cast(opcode, value, to, &0)
    }

    pub fn load(self, what: Type, address: Value) -> Value {
        self.build_load(what, address, &0)
    }

    pub fn offset(self, address: Value, bytes: i64) -> Value {
        self.element(Type::integer(8), address, Type::integer(64).constant(bytes))
    }

    /// The address of an element in an array of `of`.
    pub fn element(self, of: Type, start: Value, index: Value) -> Value {
        self.build_offset(of, start, &index, 1, &0)
    }

    pub fn negate(self, value: Value) -> Value {
        self.build_negation(value, &0)
    }

    pub fn operate(self, opcode: Opcode, left: Value, right: Value) -> Value {
        self.build_operation(opcode, left, right, &0)
    }

    pub fn select(self, condition: Value, then: Value, otherwise: Value) -> Value {
        self.build_select(condition, then, otherwise, &0)
    }

    pub fn compare(self, predicate: Predicate, left: Value, right: Value) -> Value {
        self.build_comparison(predicate, left, right, &0)
    }

    pub fn is_nan(self, float: Value) -> Value {
        const UNORDERED: u32 = 8;
        self.build_float_comparison(UNORDERED, float, float, &0)
    }

    /// A phi with no values yet.
    pub fn phi(self, of: Type) -> Value {
        self.build_phi(of, &0)
    }

    /// The same value, which most passes do not look through.
    pub fn freeze(self, value: Value) -> Value {
        self.build_freeze(value, &0)
    }

    pub fn field(self, of: Value, index: u32) -> Value {
        self.build_field(of, index, &0)
    }

    pub fn fence(self, ordering: Ordering, scope: u32) -> Value {
        self.build_fence(ordering, scope, &0)
    }

    /// Returns what `instruction` gives, which may be nothing.
    pub fn finish(self, instruction: Value) {
        self.build_return(instruction.type_of().is_sized().then_some(instruction));
    }
}
