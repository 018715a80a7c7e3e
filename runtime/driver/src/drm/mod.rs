//! A real GPU, through the render node of Linux's v3d or vc4 driver.

mod kernel;
mod relocate;
#[cfg(all(test, feature = "emulator"))]
mod tests;
mod uapi;
mod watch;

use crate::device::first_fit;
use crate::{Device, Driver, Error, LoadedProgram};
use kernel::{Kernel, Mapping, Node, Request};
use qpuc_isa::Family;
use qpuc_packets::job::{Cl, Csd, Submit, Tfu};
use qpuc_packets::table::Version;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

/// The Linux driver behind a render node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum KernelDriver {
    V3d,
    /// It also drives the display of a Pi 4 or 5, so it comes second.
    Vc4,
}

/// The GPU of the Raspberry Pi that this program is running on.
pub struct RenderNode {
    kernel: Box<dyn Kernel>,
    version: Version,
    qpus: u32,
    /// By GPU address. The vc4 driver tells none, so there they are made up, and each job is translated.
    buffers: BTreeMap<u32, Buffer>,
    /// Those of the next job, by the address of their code.
    programs: BTreeMap<u32, LoadedProgram>,
}

struct Buffer {
    handle: u32,
    mapping: Mapping,
}

fn failed(action: impl std::fmt::Display) -> impl FnOnce(io::Error) -> Error {
    move |error| Error::Device(format!("cannot {action}: {error}").into())
}

/// The driver and the name of the first render node in `class`, a folder like `/sys/class/drm`, that is a Pi's GPU.
fn find_node(class: &Path) -> Option<(KernelDriver, PathBuf)> {
    let driver = |entry: &Path| match fs::read_link(entry.join("device/driver")).ok()?.file_name()?.to_str()? {
        "v3d" => Some(KernelDriver::V3d),
        "vc4-drm" => Some(KernelDriver::Vc4),
        _ => None,
    };
    let entries = fs::read_dir(class).ok()?.flatten();
    let nodes = entries.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b"renderD"));
    nodes.filter_map(|node| Some((driver(&node.path())?, node.file_name().into()))).min()
}

/// The version and the number of QPUs, from the chip's identification registers.
fn identify(core0: u64, core1: u64, hub3: u64) -> Result<(Version, u32), Error> {
    let (major, minor) = (core0 >> 24 & 0xff, core1 & 0xf);
    let (revision, compatible_with) = (hub3 >> 8 & 0xff, hub3 >> 16 & 0xff);
    // Earlier revisions have errata that the compiler does not work round, or lack the `.max0` modifier.
    let version = match (major, minor, revision, compatible_with) {
        (2, 1, ..) => Version::Vc4,
        (4, 2, 14.., _) => Version::V42,
        (7, 1, 10.., _) => Version::V71D0,
        (7, 1, 7.., _) | (7, 1, 6, 4..) => Version::V71,
        _ => return Err(Error::Unsupported(format!("this GPU, V3D {major}.{minor}.{revision},"))),
    };
    let (slices, qpus_per_slice) = (core1 >> 4 & 0xf, core1 >> 8 & 0xf);
    Ok((version, (slices * qpus_per_slice) as u32))
}

impl Driver {
    /// A driver on the GPU of the Raspberry Pi that this program is running on.
    pub fn on_render_node() -> Result<Self, Error> {
        RenderNode::open().map(Self::new)
    }
}

impl RenderNode {
    /// Finds the machine's render node and opens it.
    pub fn open() -> Result<Self, Error> {
        const ABSENT: &str = "this machine has no v3d or vc4 render node: that takes a Raspberry Pi with its GPU's \
                              kernel driver loaded (dtoverlay=vc4-kms-v3d)";
        let (driver, name) = find_node(Path::new("/sys/class/drm")).ok_or_else(|| Error::Device(ABSENT.into()))?;
        let path = Path::new("/dev/dri").join(name);
        let action = format!("open {} (its users are in the `render` group)", path.display());
        let file = File::options().read(true).write(true).open(&path).map_err(failed(action))?;
        Self::new(Box::new(Node { file, driver }), driver)
    }

    fn new(mut kernel: Box<dyn Kernel>, driver: KernelDriver) -> Result<Self, Error> {
        let mut register = |param| {
            let mut request = uapi::GetParam { param, ..Default::default() };
            kernel.call(Request::GetParam(&mut request)).map(|()| request.value).map_err(failed("identify the GPU"))
        };
        let (version, qpus) = match driver {
            KernelDriver::V3d => {
                let (core0, core1) = (register(uapi::PARAM_CORE0_IDENT0)?, register(uapi::PARAM_CORE0_IDENT1)?);
                identify(core0, core1, register(uapi::PARAM_HUB_IDENT3)?)?
            }
            KernelDriver::Vc4 => identify(register(uapi::vc4::PARAM_IDENT0)?, register(uapi::vc4::PARAM_IDENT1)?, 0)?,
        };
        Ok(Self { kernel, version, qpus, buffers: BTreeMap::new(), programs: BTreeMap::new() })
    }

    /// The address of the buffer that holds this range.
    fn start_of(&self, address: u32, length: usize) -> Result<u32, Error> {
        let holds = |&(&start, buffer): &(&u32, &Buffer)| buffer.mapping.holds((address - start) as usize, length);
        let found = self.buffers.range(..=address).next_back().filter(holds).map(|(&start, _)| start);
        found.ok_or_else(|| Error::Invalid(format!("no allocation holds {length} bytes at {address:#010x}")))
    }

    fn map(&mut self, handle: u32, size: u32) -> io::Result<Mapping> {
        let mut request = uapi::MmapBo { handle, ..Default::default() };
        self.kernel.call(Request::MmapBo(&mut request))?;
        Mapping::new(self.kernel.file(), request.offset, size as usize)
    }

    fn close(&mut self, handle: u32) -> Result<(), Error> {
        self.kernel.call(Request::GemClose(uapi::GemClose { handle, pad: 0 })).map_err(failed("free a buffer"))
    }

    /// The handles of a formatting job's buffers, the output first. The kernel refuses one that is listed twice.
    fn formatting_handles(&self, job: &Tfu) -> Result<Vec<u32>, Error> {
        let mut handles = Vec::new();
        for address in [job.ioa, job.iia, job.ica, job.iua].into_iter().filter(|&address| address != 0) {
            let handle = self.buffers[&self.start_of(address, 1)?].handle;
            if !handles.contains(&handle) {
                handles.push(handle);
            }
        }
        Ok(handles)
    }
}

fn submission<'a>(job: &Submit, handles: &'a [u32], flush_cache: bool) -> Result<Request<'a>, Error> {
    Ok(match *job {
        Submit::Csd(Csd { cfg, coef }) => {
            Request::SubmitCsd(uapi::SubmitCsd { cfg, coef, ..Default::default() }, handles)
        }
        Submit::Cl(Cl { bcl_start, bcl_end, rcl_start, rcl_end, qma, qms, qts }) => {
            let flags = if flush_cache { uapi::SUBMIT_CL_FLUSH_CACHE } else { 0 };
            let lists = uapi::SubmitCl { bcl_start, bcl_end, rcl_start, rcl_end, ..Default::default() };
            Request::SubmitCl(uapi::SubmitCl { qma, qms, qts, flags, ..lists }, handles)
        }
        Submit::Tfu(Tfu { icfg, iia, iis, ica, iua, ioa, ios, ioc, coef }) => {
            let bo_handles = std::array::from_fn(|index| handles.get(index).copied().unwrap_or(0));
            let input = uapi::SubmitTfu { icfg, iia, iis, ica, iua, ..Default::default() };
            Request::SubmitTfu(uapi::SubmitTfu { ioa, ios, ioc, coef, bo_handles, ..input })
        }
        _ => return Err(Error::Unsupported("this kind of job, on the v3d kernel driver,".into())),
    })
}

impl Device for RenderNode {
    fn version(&self) -> Version {
        self.version
    }

    fn qpus(&self) -> u32 {
        self.qpus
    }

    fn allocate(&mut self, size: u32) -> Result<u32, Error> {
        let sizes = self.buffers.iter().map(|(&start, buffer)| (start, buffer.mapping.size() as u32));
        let made_up = match self.version.family() {
            Family::V3d(_) => None,
            Family::Vc4 => Some(first_fit(sizes, size)?),
        };
        let mut created = uapi::CreateBo { size, ..Default::default() };
        self.kernel.call(Request::CreateBo(&mut created)).map_err(|error| match error.kind() {
            io::ErrorKind::OutOfMemory | io::ErrorKind::StorageFull => Error::OutOfMemory { bytes: size.into() },
            _ => failed("create a buffer")(error),
        })?;
        let (handle, address) = (created.handle, made_up.unwrap_or(created.offset));
        match self.map(handle, size) {
            Ok(mapping) => {
                self.buffers.insert(address, Buffer { handle, mapping });
                Ok(address)
            }
            Err(error) => self.close(handle).and(Err(failed("map a buffer")(error))),
        }
    }

    fn free(&mut self, address: u32) -> Result<(), Error> {
        let handle = self.buffers.remove(&address).map(|buffer| buffer.handle);
        self.close(handle.ok_or_else(|| Error::Invalid(format!("no allocation starts at {address:#010x}")))?)
    }

    fn write(&mut self, address: u32, bytes: &[u8]) -> Result<(), Error> {
        let start = self.start_of(address, bytes.len())?;
        self.buffers.entry(start).and_modify(|buffer| buffer.mapping.write((address - start) as usize, bytes));
        Ok(())
    }

    fn read(&self, address: u32, bytes: &mut [u8]) -> Result<(), Error> {
        let start = self.start_of(address, bytes.len())?;
        self.buffers[&start].mapping.read((address - start) as usize, bytes);
        Ok(())
    }

    fn declare(&mut self, program: &LoadedProgram) {
        self.programs.insert(program.code.start, program.clone());
    }

    fn submit(&mut self, job: &Submit, flush_cache: bool) -> Result<(), Error> {
        let programs = std::mem::take(&mut self.programs);
        let handles = match job {
            Submit::Frame(frame) => return relocate::submit(self, frame, &programs),
            Submit::Programs(_) => {
                return Err(Error::Unsupported("under Linux, compute on VC4, which needs DMA,".into()));
            }
            Submit::Tfu(job) => self.formatting_handles(job)?,
            _ => self.buffers.values().map(|buffer| buffer.handle).collect(),
        };
        let &handle = handles.first().ok_or_else(|| Error::Invalid("the job has no memory".into()))?;
        self.run(submission(job, &handles, flush_cache)?, handle, None)
    }
}
