//! Drawing: a render pass and its draws become one job, of a binning list and a render list.

mod command;
mod fixed;
mod frame;
mod pass;
mod records;
mod state;

pub use command::{Draw, Indices};
pub use pass::{ColorAttachment, DepthAttachment, RenderPass};
pub use state::{DepthBias, GraphicsState, PolygonMode, StencilFace, TargetState, VertexAttribute, Viewport};

use qpuc_packets::control::rendering::TileProgram;
use qpuc_packets::control::{Packet, PacketError};
use qpuc_packets::job::{Cl, Submit};
use qpuc_packets::table::{Record, Version};

use crate::{Driver, Error};

impl From<PacketError> for Error {
    fn from(error: PacketError) -> Self {
        Self::Invalid(error.to_string())
    }
}

/// A control list while it is being written.
struct List {
    version: Version,
    bytes: Vec<u8>,
}

impl List {
    fn new(version: Version) -> Self {
        Self { version, bytes: Vec::new() }
    }

    fn extend(&mut self, packets: impl IntoIterator<Item = Packet>) -> Result<&mut Self, Error> {
        packets.into_iter().try_for_each(|packet| packet.encode(self.version, &mut self.bytes))?;
        Ok(self)
    }

    /// Appends a record that belongs to the packet before it.
    fn append(&mut self, record: &impl Record) -> Result<(), Error> {
        Ok(record.pack(self.version, &mut self.bytes)?)
    }

    /// Gives the addresses of its start and its end.
    fn upload(&self, driver: &mut Driver) -> Result<[u32; 2], Error> {
        let start = driver.upload(&self.bytes, 4)?;
        Ok([start, start + self.bytes.len() as u32])
    }
}

impl Driver {
    /// Runs the draws in order, into the pass's attachments. With no draws, it only clears and resolves.
    pub fn render(&mut self, pass: &RenderPass, draws: &[Draw]) -> Result<(), Error> {
        let version = self.device.version();
        let frame = pass.frame(version, self.target())?;
        let writes_memory = draws.iter().flat_map(|draw| &draw.programs).any(|program| program.writes_memory());
        self.run_job(writes_memory, |driver| {
            let mut binning = List::new(version);
            binning.extend(frame.binning_prologue())?;
            draws.iter().try_for_each(|draw| draw.record(driver, pass, &mut binning))?;
            let [bcl_start, bcl_end] = binning.extend([Packet::Flush])?.upload(driver)?;

            let [qms, state_bytes] = frame.binner_bytes();
            let (qma, qts) = (driver.temporary(qms.into())?, driver.temporary(state_bytes.into())?);
            let mut programs = Vec::new();
            for layer in 0..pass.layers {
                let [start, end] = List::new(version).extend(frame.tile_program(layer))?.upload(driver)?;
                programs.push(TileProgram { start, end });
            }
            let [rcl_start, rcl_end] = List::new(version).extend(frame.render_list(&programs, qma)?)?.upload(driver)?;
            Ok(Submit::Cl(Cl { bcl_start, bcl_end, rcl_start, rcl_end, qma, qms, qts }))
        })
    }
}
