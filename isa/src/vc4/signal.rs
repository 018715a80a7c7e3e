//! What an instruction does besides its two ops.

named_enum! {
    /// In the order of their codes. An instruction with a small immediate or a rotation has [`Signal::None`].
    #[derive(Default)]
    pub enum Signal {
        Breakpoint = "sig_brk",
        #[default]
        None = "",
        Switch = "sig_switch",
        End = "sig_end",
        WaitScoreboard = "sig_wait_score",
        UnlockScoreboard = "sig_unlock_score",
        LastSwitch = "sig_thread_switch",
        LoadCoverage = "sig_coverage_load",
        LoadColor = "sig_color_load",
        LoadColorAndEnd = "sig_color_load_end",
        LoadTmu0 = "load_tmu0",
        LoadTmu1 = "load_tmu1",
        LoadAlphaMask = "sig_alpha_mask_load",
    }
}

impl Signal {
    pub const fn switches(self) -> bool {
        matches!(self, Self::Switch | Self::LastSwitch)
    }

    pub const fn ends(self) -> bool {
        matches!(self, Self::End | Self::LoadColorAndEnd)
    }

    /// The TMU, 0 or 1, whose result this loads into r4.
    pub const fn tmu(self) -> Option<usize> {
        match self {
            Self::LoadTmu0 => Some(0),
            Self::LoadTmu1 => Some(1),
            _ => None,
        }
    }

    /// Whether this loads r4 from the tile buffer.
    pub const fn loads_tlb(self) -> bool {
        matches!(self, Self::LoadCoverage | Self::LoadColor | Self::LoadColorAndEnd | Self::LoadAlphaMask)
    }

    /// Whether r4 has a new value from the next instruction on.
    pub const fn writes_r4(self) -> bool {
        self.loads_tlb() || self.tmu().is_some()
    }
}
