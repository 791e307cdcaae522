//! Basic blocks.

use super::ffi::c_api;
use super::{Block, Opcode, Value, list};

impl Block {
    c_api! {
        pub fn terminator(self: Self) -> Value = LLVMGetBasicBlockTerminator;
        pub fn move_before(self: Self, other: Block) = LLVMMoveBasicBlockBefore;
        pub fn as_value(self: Self) -> Value = LLVMBasicBlockAsValue;
        pub(super) fn next(self: Self) -> Option<Block> = LLVMGetNextBasicBlock;
        pub(super) fn first_instruction(self: Self) -> Option<Value> = LLVMGetFirstInstruction;
        pub(super) fn function(self: Self) -> Value = LLVMGetBasicBlockParent;
        pub(super) fn detach(self: Self) = LLVMRemoveBasicBlockFromParent;
    }

    pub fn instructions(self) -> Vec<Value> {
        list(self.first_instruction(), Value::next_instruction)
    }

    pub fn phis(self) -> Vec<Value> {
        self.instructions().into_iter().take_while(|it| it.opcode() == Opcode::PHI).collect()
    }

    /// Makes it go on to `new` where it went on to `old`. It changes no phi.
    pub fn redirect(self, old: Block, new: Block) {
        (0..).zip(self.successors()).filter(|it| it.1 == old).for_each(|it| self.terminator().set_successor(it.0, new));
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
    pub(super) fn only_way_in(self) -> Option<Value> {
        let [branch] = self.as_value().users()[..] else {
            return None;
        };
        (branch.successor_count() == 1).then_some(branch)
    }
}
