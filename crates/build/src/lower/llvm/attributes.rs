//! What is said of a function, of one of its parameters, or of a call.

use super::ffi::{c_api, handles};
use super::{Context, Type, Value, context, text};

handles!(Attribute);

/// Where a function's own attributes are. Its parameters' are from 1 on.
const ITSELF: u32 = u32::MAX;

c_api! {
    fn attribute_kind(name: *const u8, len: usize) -> u32 = LLVMGetEnumAttributeKindForName;
    fn flag(context: Context, kind: u32, value: u64) -> Attribute = LLVMCreateEnumAttribute;
    fn flag_value(attribute: Attribute) -> u64 = LLVMGetEnumAttributeValue;
    fn typed(context: Context, kind: u32, value: Type) -> Attribute = LLVMCreateTypeAttribute;
    fn typed_value(attribute: Attribute) -> Type = LLVMGetTypeAttributeValue;
    fn setting(context: Context, key: *const u8, key_len: u32, value: *const u8, len: u32) -> Attribute = LLVMCreateStringAttribute;
    fn setting_value(attribute: Attribute, len: &mut u32) -> *const u8 = LLVMGetStringAttributeValue;
    fn range(context: Context, kind: u32, bits: u32, start: &u64, end: &u64) -> Attribute = LLVMCreateConstantRangeAttribute;
    fn count(function: Value, index: u32) -> u32 = LLVMGetAttributeCountAtIndex;
    fn all(function: Value, index: u32, out: *mut Option<Attribute>) = LLVMGetAttributesAtIndex;
    fn of_function(function: Value, index: u32, kind: u32) -> Option<Attribute> = LLVMGetEnumAttributeAtIndex;
    fn setting_of_function(function: Value, index: u32, key: *const u8, len: u32) -> Option<Attribute> = LLVMGetStringAttributeAtIndex;
    fn add_to_function(function: Value, index: u32, attribute: Attribute) = LLVMAddAttributeAtIndex;
    fn remove_from_function(function: Value, index: u32, kind: u32) = LLVMRemoveEnumAttributeAtIndex;
    fn remove_setting(function: Value, index: u32, key: *const u8, len: u32) = LLVMRemoveStringAttributeAtIndex;
    fn of_call(call: Value, index: u32, kind: u32) -> Option<Attribute> = LLVMGetCallSiteEnumAttribute;
    fn count_of_call(call: Value, index: u32) -> u32 = LLVMGetCallSiteAttributeCount;
    fn all_of_call(call: Value, index: u32, out: *mut Option<Attribute>) = LLVMGetCallSiteAttributes;
    fn add_to_call(call: Value, index: u32, attribute: Attribute) = LLVMAddCallSiteAttribute;
    fn remove_from_call(call: Value, index: u32, kind: u32) = LLVMRemoveCallSiteEnumAttribute;
}

fn kind(name: &str) -> u32 {
    attribute_kind(name.as_ptr(), name.len())
}

impl Value {
    /// The function that holds the attributes of a function or a parameter, and where.
    fn slot(self) -> Option<(Value, u32)> {
        if self.as_argument().is_none() {
            return self.as_function().map(|function| (function, ITSELF));
        }
        let function = self.parameter_of();
        (1..).zip(function.parameters()).find(|parameter| parameter.1 == self).map(|(index, _)| (function, index))
    }

    fn attribute(self, name: &str) -> Option<Attribute> {
        self.slot().and_then(|(function, index)| of_function(function, index, kind(name)))
    }

    fn attach(self, attribute: Attribute) {
        match self.slot() {
            Some((function, index)) => add_to_function(function, index, attribute),
            None => add_to_call(self, ITSELF, attribute),
        }
    }

    /// Whether a function or a parameter has an attribute such as `noreturn`.
    pub fn has(self, name: &str) -> bool {
        self.attribute(name).is_some()
    }

    /// Gives it an attribute such as `convergent`.
    pub fn add(self, name: &str) {
        self.attach(flag(context(), kind(name), 0));
    }

    pub fn remove(self, name: &str) {
        match self.slot() {
            Some((function, index)) => remove_from_function(function, index, kind(name)),
            None => remove_from_call(self, ITSELF, kind(name)),
        }
    }

    /// Takes an attribute such as `noundef` from a call's result and from its arguments.
    pub fn remove_from_values(self, name: &str) {
        (0..=self.arguments().len() as u32).for_each(|index| remove_from_call(self, index, kind(name)));
    }

    /// Gives it an attribute `"key"="value"`.
    pub fn set(self, key: &str, value: &str) {
        self.attach(setting(context(), key.as_ptr(), key.len() as u32, value.as_ptr(), value.len() as u32));
    }

    /// Whether a function has such an attribute.
    pub fn is_set(self, key: &str) -> bool {
        setting_of_function(self, ITSELF, key.as_ptr(), key.len() as u32).is_some()
    }

    /// The value of such an attribute of a function or a parameter.
    pub fn setting(self, key: &str) -> Option<String> {
        let ((function, index), mut len) = (self.slot()?, 0);
        Some(text(
            setting_value(setting_of_function(function, index, key.as_ptr(), key.len() as u32)?, &mut len),
            len as usize,
        ))
    }

    /// Takes such an attribute from a function.
    pub fn unset(self, key: &str) {
        remove_setting(self, ITSELF, key.as_ptr(), key.len() as u32);
    }

    /// Makes a pointer parameter stand for a value of this type that the caller passes.
    pub fn pass_by_value(self, of: Type) {
        self.attach(typed(context(), kind("byval"), of));
    }

    /// Of what a pointer parameter points to.
    pub fn promise_alignment(self, bytes: u64) {
        self.attach(flag(context(), kind("align"), bytes));
    }

    /// Says that a function only reads what its arguments point to, and writes nothing that the module can see.
    pub fn promise_to_only_read_arguments(self) {
        const READS_ARGUMENTS: u64 = 0b01;
        const CHANGES_HIDDEN_MEMORY: u64 = 0b11 << 2;
        self.attach(flag(context(), kind("memory"), READS_ARGUMENTS | CHANGES_HIDDEN_MEMORY));
    }

    /// Says that a function only returns a value, and touches no memory.
    pub fn promise_no_effects(self) {
        ["memory", "nounwind", "willreturn"].into_iter().for_each(|attribute| self.add(attribute));
    }

    /// Says that a call gives a 32-bit integer in `start..end`.
    pub fn promise_range(self, start: u64, end: u64) {
        add_to_call(self, 0, range(context(), kind("range"), 32, &start, &end));
    }

    pub fn passed_by_value(self) -> Option<Type> {
        self.attribute("byval").map(typed_value)
    }

    /// What a call knows of the alignment of a pointer that it passes.
    pub fn argument_alignment(self, index: u32) -> u64 {
        of_call(self, index + 1, kind("align")).map_or(1, flag_value)
    }

    /// Gives a function the attributes of another, and of its result and its parameters.
    pub(super) fn copy_attributes(self, other: Value) {
        for index in (0..=other.parameters().len() as u32).chain([ITSELF]) {
            let mut attributes = vec![None; count(other, index) as usize];
            all(other, index, attributes.as_mut_ptr());
            attributes.into_iter().flatten().for_each(|attribute| add_to_function(self, index, attribute));
        }
    }

    /// The same for a call.
    pub(super) fn copy_call_attributes(self, other: Value) {
        for index in (0..=other.arguments().len() as u32).chain([ITSELF]) {
            let mut attributes = vec![None; count_of_call(other, index) as usize];
            all_of_call(other, index, attributes.as_mut_ptr());
            attributes.into_iter().flatten().for_each(|attribute| add_to_call(self, index, attribute));
        }
    }
}
