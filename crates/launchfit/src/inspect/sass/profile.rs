//! Joins lines and life ranges: how many registers are live where, and which lines put them there.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::life::{self, Life, Lives, Registers};
use super::listing::{Function, Line};
use super::{loops, roles};
use crate::inspect::code::{Act, Code};
use crate::inspect::origin::Origin;
use crate::inspect::{Cause, LiveRegisters, Profile, Role, Site};

/// Charges any instruction of a kernel or its callees to a line of the user's.
pub(super) struct Sites<'a> {
    code: &'a Code,
    /// For each routine, the user's call that first leads to it.
    callers: Vec<Option<Site>>,
}

impl<'a> Sites<'a> {
    pub fn new(code: &'a Code) -> Self {
        let mut sites = Self { code, callers: vec![None; code.routines.len()] };
        let mut pointer_targets = &code.pointer_targets[..];
        let mut order = vec![0];
        let mut next = 0;
        while let Some(&number) = order.get(next) {
            for event in &code.routines[number].events {
                let callees = match &event.act {
                    Act::Call(_, callee) => callee.as_slice(),
                    Act::CallPointer => std::mem::take(&mut pointer_targets),
                    _ => &[],
                };
                for &callee in callees {
                    if callee != 0 && sites.callers[callee].is_none() {
                        sites.callers[callee] = Some(sites.of(number, &event.origin));
                        order.push(callee);
                    }
                }
            }
            next += 1;
        }
        sites
    }

    /// Whether the line of `site` calls a subroutine to divide.
    fn divides(&self, site: &Site) -> bool {
        let is_division = |cause: Cause| cause.kind() == Cause::DivisionI64.kind();
        let events =
            self.code.routines.iter().zip(0..).flat_map(|(it, number)| it.events.iter().map(move |e| (number, e)));
        let mut calls =
            events.filter(|(_, event)| matches!(&event.act, Act::Call(name, _) if name.cause.is_some_and(is_division)));
        site.location.is_some() && calls.any(|(number, event)| self.of(number, &event.origin).order() == site.order())
    }

    /// If the site is a call, its `callee` is the routine that holds the instruction.
    pub fn of(&self, number: usize, origin: &Origin) -> Site {
        let routine = &self.code.routines[number];
        match &self.callers[number] {
            Some(caller) if !routine.owns(origin) => {
                Site { callee: Some(routine.name.text.clone()), inlined_from: None, ..caller.clone() }
            }
            _ => routine.site(origin, None),
        }
    }
}

pub(super) fn profile(functions: &[&Function<'_>], lives: &Lives, sites: &Sites<'_>) -> Option<Profile> {
    let lives = of_functions(functions, lives);
    let life = |number: usize, index: usize| lives[number][index];
    let site = |number: usize, index: usize| sites.of(number, &functions[number].lines[index].origin);
    let all = functions.iter().enumerate();
    let all = all.flat_map(|(number, f)| (0..f.lines.len()).map(move |index| (number, index)));
    let counts: Vec<_> = all.map(|(n, i)| (life(n, i).live.len(), n, i)).collect();

    let &(most, number, peak) = counts.iter().min_by_key(|(count, ..)| Reverse(*count))?;
    if most == 0 {
        return None;
    }
    // A register that nothing is seen to write holds an argument.
    let mut writers = [(0, 0); 256];
    for (number, index) in calls_to(functions, (number, peak), |n, i| life(n, i).live.len()) {
        for earlier in run_before(&functions[number].lines, index) {
            life(number, earlier).written.iter().for_each(|register| writers[register] = (number, earlier));
        }
    }
    let held = life(number, peak).live.iter().map(|register| writers[register]);
    let mut holders = by_line(held.map(|(number, index)| (1, site(number, index))), |a, b| a + b);
    holders.sort_by_key(|holder| Reverse(holder.registers));

    // A division's few registers come on top of whatever is held around it, so the peak is often there by chance.
    let at = site(number, peak);
    let at = if sites.divides(&at) { holders[0].site.clone() } else { at };
    let role = |it: roles::Stretch| Role {
        registers: it.registers,
        live_registers: it.peak(&lives[0]),
        site: site(0, it.place(&functions[0].lines)),
    };
    let mut roles: Vec<_> = roles::find(&functions[0].lines).into_iter().map(role).collect();
    roles.sort_by_key(|role| role.registers);
    Some(Profile {
        roles,
        live_registers: counts.iter().map(|&(count, ..)| count.min(255) as u8).collect(),
        lines: by_line(counts.iter().map(|&(count, n, i)| (count, site(n, i))), u32::max),
        peak: LiveRegisters { registers: most, site: at },
        holders,
    })
}

/// For each instruction of the kernel, which comes first, and of its callees.
fn of_functions(functions: &[&Function<'_>], lives: &Lives) -> Vec<Vec<Life>> {
    let mut unwritten = Registers::default();
    let of_function = |(number, function): (usize, &&Function<'_>)| {
        let section = lives.get(function.section);
        let life = |line: &Line<'_>| section.and_then(|section| section.get(&line.offset)).copied().unwrap_or_default();
        let mut lives: Vec<_> = function.lines.iter().map(life).collect();
        life::hold_until_waited_for(&mut lives, &function.lines);
        // nvdisasm takes the registers that a callee saves to be live from the kernel's first instruction, and through
        // ptxas's own routines. They hold nothing until they are written.
        if number == 0 {
            let at_start = lives.first().map(|first| first.live).unwrap_or_default();
            unwritten = life::drop_until_written(&mut lives, at_start);
        } else if function.symbol.starts_with("$__internal") {
            life::drop_until_written(&mut lives, unwritten);
        }
        lives
    };
    functions.iter().enumerate().map(of_function).collect()
}

/// The calls that lead from the kernel to `place`, and then `place`. Of several calls, the busiest is taken.
fn calls_to(
    functions: &[&Function<'_>],
    place: (usize, usize),
    live: impl Fn(usize, usize) -> u32,
) -> Vec<(usize, usize)> {
    let mut path = vec![place];
    while path[0].0 != 0 {
        let target = format!("`({})", functions[path[0].0].symbol);
        let others = functions.iter().enumerate().filter(|(number, _)| path.iter().all(|step| step.0 != *number));
        let lines =
            others.flat_map(|(number, it)| it.lines.iter().enumerate().map(move |(index, line)| (number, index, line)));
        let calls = lines.filter(|(.., line)| line.name() == "CALL" && line.text.ends_with(&target));
        let Some((number, index, _)) = calls.max_by_key(|&(number, index, _)| live(number, index)) else { break };
        path.insert(0, (number, index));
    }
    path
}

/// The instructions up to `index`, with the latest to run last. In a loop, those below it ran on the way round.
fn run_before(lines: &[Line<'_>], index: usize) -> Vec<usize> {
    let mut order: Vec<usize> = (0..=index).collect();
    for members in loops::around(&loops::find(lines), index) {
        let (above, below) = members.split_at(members.partition_point(|&member| member <= index));
        order.extend(below.iter().chain(above));
    }
    order
}

/// Combines the counts of each line. A line keeps the site of its first highest count.
pub(super) fn by_line(counts: impl Iterator<Item = (u32, Site)>, combine: fn(u32, u32) -> u32) -> Vec<LiveRegisters> {
    let mut lines = BTreeMap::new();
    for (registers, site) in counts {
        let key = match &site.location {
            Some(location) => (false, location.file.clone(), location.line),
            None => (true, site.function.clone(), 0),
        };
        let known = lines.entry(key).or_insert_with(|| LiveRegisters { registers: 0, site: site.clone() });
        if registers > known.registers {
            known.site = site;
        }
        known.registers = combine(known.registers, registers);
    }
    lines.into_values().collect()
}
