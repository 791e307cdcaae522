//! Saves one launch: its arguments, its module's variables, and all the memory that they lead to.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use launchfit_watch::Observation;
use launchfit_watch::capture::{Allocation, Question, Start};

use super::module;
use super::pointers::Pointers;
use super::program::Program;
use crate::capture::{
    Blob, Header, Index, MOST_BYTES, PARAMETERS, Parameter, Region, Variable, Writer, is_reserved, variable_place,
};
use crate::text::size;
use crate::watch::Entry;
use crate::{Kernel, Launch};

/// How much is read from the program at once.
const CHUNK_BYTES: u64 = 16 << 20;

/// A draft at `path` of the launch that `program` waits at. The error says why it cannot be captured.
pub fn take(program: &mut Program, seen: &Observation, launched: &[Kernel], path: &Path) -> Result<(Writer, Index)> {
    let verdict = Entry::judge(seen).verdict.context("it has no context")?;
    let start: Start = program.value(&Question::Start)?;
    let mut module = module::find(program, &verdict.kernel, launched)?;
    let arguments = program.bytes(&Question::Parameters)?.to_vec();

    // A compiler's own constants come with each build.
    let mut kept = Vec::new();
    for variable in module.variables.drain(..) {
        let is_constant = is_reserved(&variable.symbol)
            && variable.bytes <= CHUNK_BYTES
            && program.bytes(&Question::Read(variable.address, variable.bytes))? == variable.initial;
        kept.extend((!is_constant).then_some(variable));
    }
    let addresses = kept.iter().map(|variable| variable.address..variable.address + variable.bytes).collect();
    let writer = Writer::new(path).with_context(|| format!("cannot write {}", path.display()))?;
    let mut taking =
        Taking { program, writer, pointers: Pointers::new(&start.maps, addresses), regions: BTreeMap::new() };
    taking.pointers.scan(PARAMETERS, &arguments);
    let (code, arguments_blob) = (taking.writer.add(&module.cubin)?, taking.writer.add(&arguments)?);
    let variables = kept.into_iter().enumerate().map(|(index, variable)| taking.variable(index, variable));
    let variables = variables.collect::<Result<Vec<_>>>()?;
    taking.follow_pointers()?;

    let parameters: Vec<_> = start.parameters.iter().map(|&(offset, bytes)| Parameter { offset, bytes }).collect();
    let is_variable =
        |address| variables.iter().any(|one| (one.address..=one.address + one.data.bytes).contains(&address));
    let unsaved =
        |address| taking.pointers.is_ordinary(address).filter(|_| !taking.has(address) && !is_variable(address));
    for (parameter, number) in parameters.iter().zip(1..) {
        let value = arguments.get(parameter.offset as usize..).and_then(|rest| rest.first_chunk());
        if parameter.bytes == 8 && value.and_then(|value| unsaved(u64::from_le_bytes(*value))) == Some(true) {
            bail!("argument {number} points to pageable host memory, whose extent the driver does not know");
        }
    }
    // The driver does not tell of what kernels have allocated, though the process has addresses set aside for it.
    let is_in_heap = |address| unsaved(address) == Some(false);
    ensure!(
        !module.has_heap || !taking.pointers.all().any(is_in_heap),
        "its data seems to point into the device heap, whose state only the driver has"
    );
    let pageable_pointers = taking.pointers.all().filter(|&address| unsaved(address) == Some(true)).count() as u64;

    let Taking { writer, pointers: Pointers { mut links, .. }, regions, .. } = taking;
    links.sort_unstable();
    let regions: Vec<_> = regions.into_values().collect();
    let blobs = regions.iter().map(|region| region.data).chain(variables.iter().map(|variable| variable.data));
    let header = Header {
        kernel: verdict.kernel.clone(),
        gpu: seen.device.as_ref().map(|device| device.name.clone()).unwrap_or_default(),
        arch: verdict.gpu.arch(),
        launch: amended!(Launch {
            stack_limit_bytes: start.stack_limit_bytes,
            heap_limit_bytes: None,
            free_memory_bytes: None,
            argument_bytes: None,
            ..verdict.launch
        }),
        most_block_threads: 0,
        result: seen.result,
        result_name: seen.result_name.clone(),
        parameters,
        memory_bytes: blobs.map(|blob| blob.bytes).sum(),
        pageable_pointers,
    };
    Ok((writer, Index { header, code, arguments: arguments_blob, variables, regions, links }))
}

struct Taking<'a> {
    program: &'a mut Program,
    writer: Writer,
    pointers: Pointers,
    regions: BTreeMap<u64, Region>,
}

impl Taking<'_> {
    fn variable(&mut self, index: usize, variable: module::Variable) -> Result<Variable> {
        let module::Variable { symbol, address, bytes, initial } = variable;
        self.check_room(bytes)?;
        let mut is_initial = true;
        let data = self.copy(address, bytes, variable_place(index), |offset, chunk| {
            is_initial &= match initial.get(offset as usize..).filter(|rest| !rest.is_empty()) {
                Some(rest) => rest.starts_with(chunk),
                None => *chunk == vec![0; chunk.len()],
            };
        })?;
        Ok(Variable { symbol, address, is_initial, data })
    }

    /// Saves each allocation that a pointer leads to, until the pointers in those lead to no more.
    fn follow_pointers(&mut self) -> Result<()> {
        loop {
            let mut addresses = self.pointers.take();
            addresses.retain(|&address| self.region_at(address).is_none());
            if addresses.is_empty() {
                return Ok(());
            }
            let mut found: Vec<Allocation> = self.program.value(&Question::Find(addresses))?;
            found.retain(|allocation| !self.regions.contains_key(&allocation.address));
            self.check_room(found.iter().map(|allocation| allocation.bytes).sum())?;
            for Allocation { address, bytes, is_host } in found {
                let overlaps =
                    self.region_at(address).is_some() || self.regions.range(address..address + bytes).next().is_some();
                ensure!(!overlaps, "the program changed its allocations while they were being read");
                let data = self.copy(address, bytes, address, |_, _| ())?;
                self.regions.insert(address, Region { address, is_host, data });
            }
        }
    }

    fn check_room(&self, bytes: u64) -> Result<()> {
        let (total, most) = (self.writer.length + bytes, size(MOST_BYTES));
        ensure!(
            total <= MOST_BYTES,
            "it leads to at least {} of memory, and a capture holds {most} at most",
            size(total)
        );
        Ok(())
    }

    /// Saves the memory at `address`, whose place is `place`, and shows `look` each chunk with its offset.
    fn copy(&mut self, address: u64, bytes: u64, place: u64, mut look: impl FnMut(u64, &[u8])) -> Result<Blob> {
        let (blob, mut offset) = (Blob { offset: self.writer.length, bytes }, 0);
        while offset < bytes {
            // A chunk ends where the address is round, so that no pointer is cut in two.
            let length = (CHUNK_BYTES - (address + offset) % 8).min(bytes - offset);
            let chunk = self.program.bytes(&Question::Read(address + offset, length))?;
            let (written, ()) = rayon::join(|| self.writer.add(chunk), || self.pointers.scan(place + offset, chunk));
            written.context("cannot write the file")?;
            look(offset, chunk);
            offset += length;
        }
        Ok(blob)
    }

    fn region_at(&self, address: u64) -> Option<&Region> {
        let below = self.regions.range(..=address).next_back().map(|(_, region)| region);
        below.filter(|region| address - region.address < region.data.bytes)
    }

    /// Whether `address` is in an allocation that has been saved, or just past one.
    fn has(&self, address: u64) -> bool {
        self.region_at(address).or(self.region_at(address.saturating_sub(1))).is_some()
    }
}
