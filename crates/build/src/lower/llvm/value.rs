//! Values and their types.

use super::ffi::{c_api, handles, same_in_c};
use super::{Block, Builder, Context, Linkage, Operation, Ordering, Value, c, context, list, text};

handles!(Type, Use);

/// What an instruction does.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Opcode(u32);

/// How a comparison of integers relates its left side to its right. The constants are unsigned.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Predicate(u32);

impl Predicate {
    pub const EQUAL: Self = Self(32);
    pub const UNEQUAL: Self = Self(33);
    pub const ABOVE: Self = Self(34);
    pub const AT_LEAST: Self = Self(35);
    pub const BELOW: Self = Self(36);
    pub const AT_MOST: Self = Self(37);

    /// The signed ones follow the unsigned, in the same order.
    pub fn unsigned(self) -> Self {
        if self.0 > Self::AT_MOST.0 { Self(self.0 - 4) } else { self }
    }
}

same_in_c!(Opcode, Predicate);

impl Opcode {
    pub const BRANCH: Self = Self(2);
    pub const UNREACHABLE: Self = Self(7);
    pub const ADD: Self = Self(8);
    pub const FADD: Self = Self(9);
    pub const SUB: Self = Self(10);
    pub const FSUB: Self = Self(11);
    pub const MUL: Self = Self(12);
    pub const FMUL: Self = Self(13);
    pub const UNSIGNED_DIV: Self = Self(14);
    pub const UNSIGNED_REM: Self = Self(17);
    pub const FREM: Self = Self(19);
    pub const SHIFT_LEFT: Self = Self(20);
    pub const SHIFT_RIGHT: Self = Self(21);
    pub const SHIFT_RIGHT_SIGNED: Self = Self(22);
    pub const AND: Self = Self(23);
    pub const OR: Self = Self(24);
    pub const XOR: Self = Self(25);
    pub const ALLOCA: Self = Self(26);
    pub const LOAD: Self = Self(27);
    pub const STORE: Self = Self(28);
    pub const OFFSET: Self = Self(29);
    pub const TRUNCATE: Self = Self(30);
    pub const ZERO_EXTEND: Self = Self(31);
    pub const SIGN_EXTEND: Self = Self(32);
    pub const FP_TO_UI: Self = Self(33);
    pub const FP_TO_SI: Self = Self(34);
    pub const UI_TO_FP: Self = Self(35);
    pub const SI_TO_FP: Self = Self(36);
    pub const FP_TRUNC: Self = Self(37);
    pub const FP_EXT: Self = Self(38);
    pub const PTR_TO_INT: Self = Self(39);
    pub const INT_TO_PTR: Self = Self(40);
    pub const BIT_CAST: Self = Self(41);
    pub const COMPARE: Self = Self(42);
    pub const PHI: Self = Self(44);
    pub const CALL: Self = Self(45);
    pub const SELECT: Self = Self(46);
    pub const FENCE: Self = Self(55);
    pub const COMPARE_EXCHANGE: Self = Self(56);
    pub const READ_MODIFY_WRITE: Self = Self(57);
    pub const SPACE_CAST: Self = Self(60);
    pub const FREEZE: Self = Self(68);
}

const KERNEL_CONVENTION: u32 = 71;

c_api! {
    fn next_use(of: Use) -> Option<Use> = LLVMGetNextUse;
    fn user(of: Use) -> Value = LLVMGetUser;
    fn append_block(context: Context, function: Value, name: *const u8) -> Block = LLVMAppendBasicBlockInContext;
    fn function_type(result: Type, parameters: *const Type, count: u32, variadic: i32) -> Type = LLVMFunctionType;
    fn integer_type(context: Context, bits: u32) -> Type = LLVMIntTypeInContext;
    fn pointer_type(context: Context, space: u32) -> Type = LLVMPointerTypeInContext;
    fn string(context: Context, bytes: *const u8, len: usize, has_no_nul: i32) -> Value = LLVMConstStringInContext2;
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

impl Block {
    c_api! {
        pub fn terminator(self: Self) -> Value = LLVMGetBasicBlockTerminator;
        pub fn move_before(self: Self, other: Block) = LLVMMoveBasicBlockBefore;
        pub fn as_value(self: Self) -> Value = LLVMBasicBlockAsValue;
        fn next(self: Self) -> Option<Block> = LLVMGetNextBasicBlock;
        fn first_instruction(self: Self) -> Option<Value> = LLVMGetFirstInstruction;
        fn function(self: Self) -> Value = LLVMGetBasicBlockParent;
        fn detach(self: Self) = LLVMRemoveBasicBlockFromParent;
    }

    pub fn instructions(self) -> Vec<Value> {
        list(self.first_instruction(), Value::next_instruction)
    }

    /// Its first instruction that is no phi.
    pub fn after_phis(self) -> Value {
        self.instructions().into_iter().find(|it| it.opcode() != Opcode::PHI).expect("a block has a terminator")
    }

    pub fn ways_in(self) -> usize {
        self.as_value().users().len()
    }

    pub fn successors(self) -> Vec<Block> {
        (0..self.terminator().successor_count()).map(|index| self.terminator().successor(index)).collect()
    }

    /// The branch to it, if there is only one and that goes nowhere else.
    fn only_way_in(self) -> Option<Value> {
        let [branch] = self.as_value().users()[..] else {
            return None;
        };
        (branch.successor_count() == 1).then_some(branch)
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
        pub fn is_undefined(self: Self) -> bool = LLVMIsUndef;
        pub fn as_constant(self: Self) -> Option<Value> = LLVMIsAConstant;
        pub fn as_variable(self: Self) -> Option<Value> = LLVMIsAGlobalVariable;
        pub fn as_function(self: Self) -> Option<Value> = LLVMIsAFunction;
        pub fn as_assembly(self: Self) -> Option<Value> = LLVMIsAInlineAsm;
        pub fn as_argument(self: Self) -> Option<Value> = LLVMIsAArgument;
        pub fn as_instruction(self: Self) -> Option<Value> = LLVMIsAInstruction;
        pub fn as_terminator(self: Self) -> Option<Value> = LLVMIsATerminatorInst;
        pub fn cast_space(self: Self, to: Type) -> Value = LLVMConstAddrSpaceCast;
        pub fn cast_bits(self: Self, to: Type) -> Value = LLVMConstBitCast;
        pub fn parameter_of(self: Self) -> Value = LLVMGetParamParent;
        fn as_data(self: Self) -> Option<Value> = LLVMIsAConstantDataArray;
        fn raw_data(self: Self, len: &mut usize) -> *const u8 = LLVMGetRawDataValues;
        fn expression_opcode(self: Self) -> Opcode = LLVMGetConstOpcode;
        fn raw_assembly(self: Self, len: &mut usize) -> *const u8 = LLVMGetInlineAsmAsmString;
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
        fn parameter_count(self: Self) -> u32 = LLVMCountParams;
        fn attach_block(self: Self, block: Block) = LLVMAppendExistingBasicBlock;
        fn first_block(self: Self) -> Option<Block> = LLVMGetFirstBasicBlock;
        fn convention(self: Self) -> u32 = LLVMGetFunctionCallConv;
        fn set_convention(self: Self, convention: u32) = LLVMSetFunctionCallConv;

        // Instructions.
        pub fn opcode(self: Self) -> Opcode = LLVMGetInstructionOpcode;
        pub fn operand(self: Self, index: u32) -> Value = LLVMGetOperand;
        pub fn set_operand(self: Self, index: u32, value: Value) = LLVMSetOperand;
        pub fn erase(self: Self) = LLVMInstructionEraseFromParent;
        pub fn copy(self: Self) -> Value = LLVMInstructionClone;
        pub fn float_flags(self: Self) -> u32 = LLVMGetFastMathFlags;
        pub fn set_float_flags(self: Self, flags: u32) = LLVMSetFastMathFlags;
        pub fn has_no_signed_wrap(self: Self) -> bool = LLVMGetNSW;
        pub fn has_no_unsigned_wrap(self: Self) -> bool = LLVMGetNUW;
        pub fn set_no_signed_wrap(self: Self, on: i32) = LLVMSetNSW;
        pub fn set_no_unsigned_wrap(self: Self, on: i32) = LLVMSetNUW;
        pub fn is_volatile(self: Self) -> bool = LLVMGetVolatile;
        pub fn set_volatile(self: Self, on: i32) = LLVMSetVolatile;
        pub fn is_atomic(self: Self) -> bool = LLVMIsAtomic;
        pub fn operation(self: Self) -> Operation = LLVMGetAtomicRMWBinOp;
        pub fn ordering(self: Self) -> Ordering = LLVMGetOrdering;
        pub fn set_ordering(self: Self, ordering: Ordering) = LLVMSetOrdering;
        pub fn scope(self: Self) -> u32 = LLVMGetAtomicSyncScopeID;
        pub fn set_scope(self: Self, scope: u32) = LLVMSetAtomicSyncScopeID;
        pub fn predicate(self: Self) -> Predicate = LLVMGetICmpPredicate;
        /// Whether the operands of an `or` have no bit in common.
        pub fn is_disjoint(self: Self) -> bool = LLVMGetIsDisjoint;
        pub fn set_condition(self: Self, condition: Value) = LLVMSetCondition;
        fn branch_condition(self: Self) -> Value = LLVMGetCondition;
        fn incoming_block(self: Self, index: u32) -> Block = LLVMGetIncomingBlock;
        fn extend_phi(self: Self, values: &Value, blocks: &Block, count: u32) = LLVMAddIncoming;
        fn operand_count(self: Self) -> u32 = LLVMGetNumOperands;
        fn called(self: Self) -> Value = LLVMGetCalledValue;
        /// The type of the function that a call calls.
        pub fn signature(self: Self) -> Type = LLVMGetCalledFunctionType;
        /// The type that an offset counts in.
        pub fn offset_element(self: Self) -> Type = LLVMGetGEPSourceElementType;
        pub fn allocated(self: Self) -> Type = LLVMGetAllocatedType;
        fn successor_count(self: Self) -> u32 = LLVMGetNumSuccessors;
        fn successor(self: Self, index: u32) -> Block = LLVMGetSuccessor;
        pub fn block(self: Self) -> Block = LLVMGetInstructionParent;
        pub fn next_instruction(self: Self) -> Option<Value> = LLVMGetNextInstruction;
        fn previous_instruction(self: Self) -> Option<Value> = LLVMGetPreviousInstruction;
        fn call_convention(self: Self) -> u32 = LLVMGetInstructionCallConv;
        fn set_call_convention(self: Self, convention: u32) = LLVMSetInstructionCallConv;
    }

    pub fn name(self) -> String {
        let mut len = 0;
        text(self.raw_name(&mut len), len)
    }

    pub fn set_name(self, name: &str) {
        self.set_raw_name(name.as_ptr(), name.len());
    }

    /// A constant array.
    pub fn of_bytes(bytes: &[u8]) -> Self {
        string(context(), bytes.as_ptr(), bytes.len(), 1)
    }

    /// What a constant array holds, unless that is all zeros.
    pub fn bytes(self) -> Option<&'static [u8]> {
        let mut len = 0;
        let start = self.as_data()?.raw_data(&mut len);
        // SAFETY: the array has that many bytes, and LLVM keeps its constants.
        Some(unsafe { std::slice::from_raw_parts(start, len) })
    }

    /// The instructions that run just before this one, from the latest, as far back as a choice of ways.
    pub fn earlier(self) -> impl Iterator<Item = Value> {
        let before = |it: &Value| it.previous_instruction().or_else(|| it.block().only_way_in());
        std::iter::successors(before(&self), before)
    }

    /// Puts in the place of this call one that is the same but for one more argument.
    pub fn pass_also(self, argument: Value) {
        let arguments = [self.arguments(), vec![argument]].concat();
        let call = Builder::before(self).call(self.type_of(), self.called(), &arguments);
        call.set_call_convention(self.call_convention());
        call.copy_call_attributes(self);
        self.replace(call);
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
        self.blocks().into_iter().flat_map(Block::instructions).collect()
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
        self.opcode() == Opcode::COMPARE && self.predicate() == Predicate::EQUAL
    }

    /// The value of an integer constant of at most 64 bits.
    pub fn signed_integer(self) -> Option<i64> {
        let spare = 64_u32.checked_sub(self.as_integer()?.type_of().integer_bits()?)?;
        Some((self.to_integer() << spare).cast_signed() >> spare)
    }

    /// What a branch with two ways tests.
    pub fn condition(self) -> Option<Value> {
        (self.opcode() == Opcode::BRANCH && self.successor_count() == 2).then(|| self.branch_condition())
    }

    /// Each value of a phi, with the block that it comes from.
    pub fn incoming(self) -> Vec<(Value, Block)> {
        (0..).zip(self.arguments()).map(|(index, value)| (value, self.incoming_block(index))).collect()
    }

    pub fn add_incoming(self, value: Value, from: Block) {
        self.extend_phi(&value, &from, 1);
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

    /// Whether it calls a function whose name starts so.
    pub fn calls_one_of(self, prefix: &str) -> bool {
        self.callee().is_some_and(|callee| callee.name().starts_with(prefix))
    }

    /// What an instruction or a constant expression does.
    pub fn operation_or_expression(self) -> Opcode {
        self.as_expression().map_or(self.opcode(), Self::expression_opcode)
    }

    pub fn assembly_text(self) -> String {
        let mut len = 0;
        text(self.raw_assembly(&mut len), len)
    }

    pub fn parameters(self) -> Vec<Value> {
        (0..self.parameter_count()).map(|index| self.parameter(index)).collect()
    }

    pub fn first_instruction(self) -> Value {
        self.first_block().and_then(Block::first_instruction).expect("the function has a body")
    }

    /// Gives a new function all of another but its parameters, which the body still uses.
    pub fn take_over(self, old: Value) {
        for block in old.blocks() {
            block.detach();
            self.attach_block(block);
        }
        let name = old.name();
        old.set_name("");
        self.set_name(&name);
        self.set_convention(old.convention());
        self.copy_attributes(old);
        self.take_lines(old);
    }
}
