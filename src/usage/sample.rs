//! What one pod uses at one instant, whichever source it was read from.

use crate::text::Text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Resource {
    Cpu,
    Memory,
}

impl Resource {
    pub const ALL: [Resource; 2] = [Resource::Cpu, Resource::Memory];

    pub fn name(self) -> &'static str {
        match self {
            Resource::Cpu => "cpu",
            Resource::Memory => "memory",
        }
    }
}

#[derive(Debug)]
pub struct ContainerSample {
    pub name: Text,
    /// In milli-units.
    pub amount: f64,
}

#[derive(Debug, Default)]
pub struct PodSample {
    /// Whether the pod started so recently that its usage may be start-up work.
    pub starting: bool,
    cpu: Vec<ContainerSample>,
    memory: Vec<ContainerSample>,
}

impl PodSample {
    pub fn add(&mut self, resource: Resource, container: Text, amount: f64) {
        let sample = ContainerSample {
            name: container,
            amount,
        };
        match resource {
            Resource::Cpu => self.cpu.push(sample),
            Resource::Memory => self.memory.push(sample),
        }
    }

    pub fn containers(&self, resource: Resource) -> &[ContainerSample] {
        match resource {
            Resource::Cpu => &self.cpu,
            Resource::Memory => &self.memory,
        }
    }
}
