//! Values: constants, functions, variables and instructions.

use super::ffi::{c_api, handles};
use super::{
    Block, Builder, Context, Linkage, Opcode, Operation, Ordering, Predicate, Type, Value, c, context, list, text,
};

handles!(Use);

const KERNEL_CONVENTION: u32 = 71;

c_api! {
    fn next_use(of: Use) -> Option<Use> = LLVMGetNextUse;
    fn user(of: Use) -> Value = LLVMGetUser;
    fn append_block(context: Context, function: Value, name: *const u8) -> Block = LLVMAppendBasicBlockInContext;
    fn string(context: Context, bytes: *const u8, len: usize, has_no_nul: i32) -> Value = LLVMConstStringInContext2;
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
        /// Of assembly.
        pub fn has_side_effects(self: Self) -> bool = LLVMGetInlineAsmHasSideEffects;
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
        fn detach(self: Self) = LLVMInstructionRemoveFromParent;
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
        pub(super) fn successor_count(self: Self) -> u32 = LLVMGetNumSuccessors;
        pub(super) fn successor(self: Self, index: u32) -> Block = LLVMGetSuccessor;
        pub(super) fn set_successor(self: Self, index: u32, to: Block) = LLVMSetSuccessor;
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

    /// Which operand is the address, if this instruction loads, stores or updates a value.
    pub fn address_position(self) -> Option<u32> {
        match self.opcode() {
            Opcode::LOAD | Opcode::READ_MODIFY_WRITE | Opcode::COMPARE_EXCHANGE => Some(0),
            Opcode::STORE => Some(1),
            _ => None,
        }
    }

    pub fn address(self) -> Option<Value> {
        self.address_position().map(|position| self.operand(position))
    }

    /// Whether a load or a store is neither volatile nor atomic.
    pub fn is_plain(self) -> bool {
        !self.is_volatile() && !self.is_atomic()
    }

    /// Makes this instruction take `new` wherever it took `old`.
    pub fn replace_argument(self, old: Value, new: Value) {
        (0..).zip(self.arguments()).filter(|it| it.1 == old).for_each(|(index, _)| self.set_operand(index, new));
    }

    /// Whether this instruction is sure to touch no memory.
    pub fn only_computes(self) -> bool {
        match self.callee() {
            Some(callee) => callee.has("speculatable"),
            None => self.address_position().is_none() && self.opcode() != Opcode::FENCE,
        }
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

    /// A phi's value when it is reached from this block.
    pub fn value_from(self, block: Block) -> Value {
        self.incoming().into_iter().find(|way| way.1 == block).expect("the block leads to it").0
    }

    pub fn add_incoming(self, value: Value, from: Block) {
        self.extend_phi(&value, &from, 1);
    }

    /// Its operands, without a call's callee.
    pub fn arguments(self) -> Vec<Value> {
        let count = self.operand_count() - u32::from(self.opcode() == Opcode::CALL);
        (0..count).map(|index| self.operand(index)).collect()
    }

    pub fn move_before(self, other: Value) {
        self.detach();
        Builder::before(other).insert(self);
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
