//! The launches in a graph, as far as the arguments of CUDA's functions give them.

use std::slice;

use super::calls::{Api, CudaCall, Launch, Shape, launch};

pub const NODE_KERNEL: u32 = 0;
pub const NODE_GRAPH: u32 = 4;
pub const NODE_CONDITIONAL: u32 = 13;

/// `CUDA_KERNEL_NODE_PARAMS_v2`. The first version is its start.
#[derive(Default)]
#[repr(C)]
pub struct Node {
    function: usize,
    shape: Shape,
    arguments_and_extra: [usize; 2],
    kernel: usize,
    context: usize,
}

impl Node {
    pub fn launch(&self) -> Launch {
        let handle = if self.function == 0 { self.kernel } else { self.function };
        let mut launch = launch(handle, self.shape, 0, None);
        launch.call.in_graph = true;
        launch
    }
}

/// The `CUgraph` that `call` was to instantiate.
pub fn graph(call: &CudaCall) -> Option<usize> {
    // SAFETY: in every version of the function, the graph is the second argument.
    let graph = (call.api == Api::Instantiate).then(|| unsafe { *call.parameters.cast::<usize>().add(1) });
    graph.filter(|&graph| graph != 0)
}

/// The start of `CUgraphNodeParams`, for a conditional node.
#[repr(C)]
struct Conditional {
    kind: u32,
    reserved: [u32; 3],
    handle: u64,
    condition: u32,
    body_count: u32,
    bodies: *const usize,
}

/// The conditional node that `call` has added, and the graphs that are its bodies. No later call of an older driver
/// gives them.
pub fn conditional(call: &CudaCall) -> Option<(usize, Vec<usize>)> {
    let Api::AddNode(position) = call.api else { return None };
    let arguments = call.parameters.cast::<usize>();
    // SAFETY: the first argument points to the new node, and that at `position` to its parameters. The call has
    // succeeded, so for a conditional node the driver has filled in that many bodies.
    unsafe {
        let (node, parameters) = (*arguments as *const usize, *arguments.add(position) as *const Conditional);
        let parameters = parameters.as_ref().filter(|node| node.kind == NODE_CONDITIONAL && !node.bodies.is_null())?;
        Some((*node.as_ref()?, slice::from_raw_parts(parameters.bodies, parameters.body_count as usize).to_vec()))
    }
}
