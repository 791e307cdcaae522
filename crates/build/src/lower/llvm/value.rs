//! Values and their types.

use super::ffi::{c_api, handles, same_in_c};
use super::{Block, Context, Linkage, Operation, Ordering, Value, c, context, list, text};

handles!(Type, Use, Attribute);

/// What an instruction does.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Opcode(u32);

same_in_c!(Opcode);

impl Opcode {
    pub const FADD: Self = Self(9);
    pub const FSUB: Self = Self(11);
    pub const FMUL: Self = Self(13);
    pub const FREM: Self = Self(19);
    pub const ALLOCA: Self = Self(26);
    pub const LOAD: Self = Self(27);
    pub const STORE: Self = Self(28);
    pub const OFFSET: Self = Self(29);
    pub const FP_TO_UI: Self = Self(33);
    pub const FP_TO_SI: Self = Self(34);
    pub const UI_TO_FP: Self = Self(35);
    pub const SI_TO_FP: Self = Self(36);
    pub const FP_TRUNC: Self = Self(37);
    pub const FP_EXT: Self = Self(38);
    pub const INT_TO_PTR: Self = Self(40);
    pub const BIT_CAST: Self = Self(41);
    pub const COMPARE: Self = Self(42);
    pub const PHI: Self = Self(44);
    pub const CALL: Self = Self(45);
    pub const SELECT: Self = Self(46);
    pub const EXTRACT_VALUE: Self = Self(53);
    pub const FENCE: Self = Self(55);
    pub const COMPARE_EXCHANGE: Self = Self(56);
    pub const READ_MODIFY_WRITE: Self = Self(57);
    pub const SPACE_CAST: Self = Self(60);
}

/// Where a function's own attributes are. Its parameters' are from 1 on.
const ITSELF: u32 = u32::MAX;
const KERNEL_CONVENTION: u32 = 71;

c_api! {
    fn attribute_kind(name: *const u8, len: usize) -> u32 = LLVMGetEnumAttributeKindForName;
    fn flag(context: Context, kind: u32, value: u64) -> Attribute = LLVMCreateEnumAttribute;
    fn flag_value(attribute: Attribute) -> u64 = LLVMGetEnumAttributeValue;
    fn setting(context: Context, key: *const u8, key_len: u32, value: *const u8, len: u32) -> Attribute = LLVMCreateStringAttribute;
    fn next_use(of: Use) -> Option<Use> = LLVMGetNextUse;
    fn user(of: Use) -> Value = LLVMGetUser;
    fn append_block(context: Context, function: Value, name: *const u8) -> Block = LLVMAppendBasicBlockInContext;
    fn function_type(result: Type, parameters: *const Type, count: u32, variadic: i32) -> Type = LLVMFunctionType;
    fn integer_type(context: Context, bits: u32) -> Type = LLVMIntTypeInContext;
    fn pointer_type(context: Context, space: u32) -> Type = LLVMPointerTypeInContext;
    fn inline_asm(signature: Type, text: *const u8, len: usize, constraints: *const u8, constraints_len: usize, side_effects: i32, aligns_stack: i32, dialect: u32, throws: i32) -> Value = LLVMGetInlineAsm;
}

fn kind(name: &str) -> u32 {
    attribute_kind(name.as_ptr(), name.len())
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
        pub fn array(self: Self, len: u64) -> Type = LLVMArrayType2;
        pub fn vector(self: Self, len: u32) -> Type = LLVMVectorType;
        pub fn float() -> Type = LLVMFloatType;
        pub fn double() -> Type = LLVMDoubleType;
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

impl Block {
    c_api! {
        pub fn terminator(self: Self) -> Value = LLVMGetBasicBlockTerminator;
        fn next(self: Self) -> Option<Block> = LLVMGetNextBasicBlock;
        fn first_instruction(self: Self) -> Option<Value> = LLVMGetFirstInstruction;
        fn function(self: Self) -> Value = LLVMGetBasicBlockParent;
    }

    pub fn successors(self) -> Vec<Block> {
        (0..self.terminator().successor_count()).map(|index| self.terminator().successor(index)).collect()
    }
}

impl Value {
    c_api! {
        pub fn type_of(self: Self) -> Type = LLVMTypeOf;
        pub fn replace_uses(self: Self, with: Value) = LLVMReplaceAllUsesWith;
        pub fn to_integer(self: Self) -> u64 = LLVMConstIntGetZExtValue;
        pub fn as_float(self: Self) -> Option<Value> = LLVMIsAConstantFP;
        pub fn to_float(self: Self, is_inexact: &mut i32) -> f64 = LLVMConstRealGetDouble;
        pub fn as_expression(self: Self) -> Option<Value> = LLVMIsAConstantExpr;
        pub fn as_integer(self: Self) -> Option<Value> = LLVMIsAConstantInt;
        pub fn is_null(self: Self) -> bool = LLVMIsNull;
        pub fn as_function(self: Self) -> Option<Value> = LLVMIsAFunction;
        pub fn as_assembly(self: Self) -> Option<Value> = LLVMIsAInlineAsm;
        pub fn as_argument(self: Self) -> Option<Value> = LLVMIsAArgument;
        pub fn as_instruction(self: Self) -> Option<Value> = LLVMIsAInstruction;
        pub fn as_terminator(self: Self) -> Option<Value> = LLVMIsATerminatorInst;
        pub fn cast_space(self: Self, to: Type) -> Value = LLVMConstAddrSpaceCast;
        fn raw_name(self: Self, len: &mut usize) -> *const u8 = LLVMGetValueName2;
        fn set_raw_name(self: Self, name: *const u8, len: usize) = LLVMSetValueName2;
        fn first_use(self: Self) -> Option<Use> = LLVMGetFirstUse;

        // Functions and variables.
        pub fn is_declaration(self: Self) -> bool = LLVMIsDeclaration;
        /// A function's signature, or what a variable holds.
        pub fn contents(self: Self) -> Type = LLVMGlobalGetValueType;
        pub fn linkage(self: Self) -> Linkage = LLVMGetLinkage;
        pub fn set_linkage(self: Self, linkage: Linkage) = LLVMSetLinkage;
        pub fn section(self: Self) -> String = LLVMGetSection;
        pub fn alignment(self: Self) -> u32 = LLVMGetAlignment;
        pub fn set_alignment(self: Self, bytes: u32) = LLVMSetAlignment;
        pub fn initializer(self: Self) -> Option<Value> = LLVMGetInitializer;
        pub fn set_initializer(self: Self, value: Value) = LLVMSetInitializer;
        pub fn is_read_only(self: Self) -> bool = LLVMIsGlobalConstant;
        pub fn set_read_only(self: Self, on: i32) = LLVMSetGlobalConstant;
        pub fn set_written_outside(self: Self, on: i32) = LLVMSetExternallyInitialized;
        pub fn delete_variable(self: Self) = LLVMDeleteGlobal;
        pub fn delete_function(self: Self) = LLVMDeleteFunction;
        pub fn intrinsic_id(self: Self) -> u32 = LLVMGetIntrinsicID;
        pub fn parameter(self: Self, index: u32) -> Value = LLVMGetParam;
        pub(super) fn next_function(self: Self) -> Option<Value> = LLVMGetNextFunction;
        pub(super) fn next_variable(self: Self) -> Option<Value> = LLVMGetNextGlobal;
        fn set_raw_section(self: Self, name: *const std::ffi::c_char) = LLVMSetSection;
        fn first_block(self: Self) -> Option<Block> = LLVMGetFirstBasicBlock;
        fn convention(self: Self) -> u32 = LLVMGetFunctionCallConv;
        fn set_convention(self: Self, convention: u32) = LLVMSetFunctionCallConv;
        fn attribute(self: Self, index: u32, kind: u32) -> Option<Attribute> = LLVMGetEnumAttributeAtIndex;
        fn add_attribute(self: Self, index: u32, attribute: Attribute) = LLVMAddAttributeAtIndex;
        fn remove_attribute(self: Self, index: u32, kind: u32) = LLVMRemoveEnumAttributeAtIndex;

        // Instructions.
        pub fn opcode(self: Self) -> Opcode = LLVMGetInstructionOpcode;
        pub fn operand(self: Self, index: u32) -> Value = LLVMGetOperand;
        pub fn set_operand(self: Self, index: u32, value: Value) = LLVMSetOperand;
        pub fn erase(self: Self) = LLVMInstructionEraseFromParent;
        pub fn copy(self: Self) -> Value = LLVMInstructionClone;
        pub fn float_flags(self: Self) -> u32 = LLVMGetFastMathFlags;
        pub fn set_float_flags(self: Self, flags: u32) = LLVMSetFastMathFlags;
        pub fn set_volatile(self: Self, on: i32) = LLVMSetVolatile;
        pub fn is_atomic(self: Self) -> bool = LLVMIsAtomic;
        pub fn operation(self: Self) -> Operation = LLVMGetAtomicRMWBinOp;
        pub fn ordering(self: Self) -> Ordering = LLVMGetOrdering;
        pub fn set_ordering(self: Self, ordering: Ordering) = LLVMSetOrdering;
        pub fn scope(self: Self) -> u32 = LLVMGetAtomicSyncScopeID;
        pub fn set_scope(self: Self, scope: u32) = LLVMSetAtomicSyncScopeID;
        fn predicate(self: Self) -> u32 = LLVMGetICmpPredicate;
        fn operand_count(self: Self) -> u32 = LLVMGetNumOperands;
        fn called(self: Self) -> Value = LLVMGetCalledValue;
        /// The type of the function that a call calls.
        pub fn signature(self: Self) -> Type = LLVMGetCalledFunctionType;
        pub fn allocated(self: Self) -> Type = LLVMGetAllocatedType;
        fn successor_count(self: Self) -> u32 = LLVMGetNumSuccessors;
        fn successor(self: Self, index: u32) -> Block = LLVMGetSuccessor;
        pub fn block(self: Self) -> Block = LLVMGetInstructionParent;
        pub fn next_instruction(self: Self) -> Option<Value> = LLVMGetNextInstruction;
        fn call_attribute(self: Self, index: u32, kind: u32) -> Option<Attribute> = LLVMGetCallSiteEnumAttribute;
        fn add_call_attribute(self: Self, index: u32, attribute: Attribute) = LLVMAddCallSiteAttribute;
        fn remove_call_attribute(self: Self, index: u32, kind: u32) = LLVMRemoveCallSiteEnumAttribute;
    }

    pub fn name(self) -> String {
        let mut len = 0;
        text(self.raw_name(&mut len), len)
    }

    pub fn set_name(self, name: &str) {
        self.set_raw_name(name.as_ptr(), name.len());
    }

    pub fn clear_section(self) {
        self.set_raw_section(c("").as_ptr());
    }

    pub fn users(self) -> Vec<Value> {
        list(self.first_use(), next_use).into_iter().map(user).collect()
    }

    /// The calls of this function.
    pub fn calls(self) -> impl Iterator<Item = Value> {
        self.users().into_iter().filter(move |user| user.callee() == Some(self))
    }

    /// Whether this function is used in any other way than to call it.
    pub fn has_address_taken(self) -> bool {
        self.users().into_iter().any(|user| user.callee() != Some(self) || user.arguments().contains(&self))
    }

    pub fn is_kernel(self) -> bool {
        self.as_function().is_some() && self.convention() == KERNEL_CONVENTION
    }

    pub fn make_kernel(self) {
        self.set_convention(KERNEL_CONVENTION);
    }

    pub fn blocks(self) -> Vec<Block> {
        list(self.first_block(), Block::next)
    }

    pub fn instructions(self) -> Vec<Value> {
        self.blocks().into_iter().flat_map(|block| list(block.first_instruction(), Value::next_instruction)).collect()
    }

    pub fn add_block(self) -> Block {
        append_block(context(), self, c"".as_ptr().cast())
    }

    /// The function that this instruction is in.
    pub fn function(self) -> Value {
        self.block().function()
    }

    /// What it calls, if it is a call: a function, a pointer or assembly.
    pub fn callee(self) -> Option<Value> {
        (self.opcode() == Opcode::CALL).then(|| self.called())
    }

    pub fn tests_equality(self) -> bool {
        const EQUAL: u32 = 32;
        self.opcode() == Opcode::COMPARE && self.predicate() == EQUAL
    }

    /// Its operands, without a call's callee.
    pub fn arguments(self) -> Vec<Value> {
        let count = self.operand_count() - u32::from(self.opcode() == Opcode::CALL);
        (0..count).map(|index| self.operand(index)).collect()
    }

    /// Puts another value in this instruction's place.
    pub fn replace(self, with: Value) {
        self.replace_uses(with);
        self.erase();
    }

    /// Whether a function has an attribute such as `noreturn`.
    pub fn has(self, name: &str) -> bool {
        self.attribute(ITSELF, kind(name)).is_some()
    }

    /// Gives a function or a call an attribute such as `convergent`.
    pub fn add(self, name: &str) {
        let add = if self.as_function().is_some() { Self::add_attribute } else { Self::add_call_attribute };
        add(self, ITSELF, flag(context(), kind(name), 0));
    }

    pub fn remove(self, name: &str) {
        let remove = if self.as_function().is_some() { Self::remove_attribute } else { Self::remove_call_attribute };
        remove(self, ITSELF, kind(name));
    }

    /// Gives a function an attribute `"key"="value"`.
    pub fn set(self, key: &str, value: &str) {
        let attribute = setting(context(), key.as_ptr(), key.len() as u32, value.as_ptr(), value.len() as u32);
        self.add_attribute(ITSELF, attribute);
    }

    /// What a call knows of the alignment of a pointer that it passes.
    pub fn argument_alignment(self, index: u32) -> u64 {
        self.call_attribute(index + 1, kind("align")).map_or(1, flag_value)
    }
}
