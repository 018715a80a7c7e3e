//! The rules that can be checked from the code alone.

macro_rules! rules {
    ($($variant:ident = $id:literal, $summary:literal;)*) => {
        named_enum! {
            /// A hardware rule. It prints as its id.
            pub enum Rule { $(#[doc = $summary] $variant = $id,)* }
        }

        impl Rule {
            pub const fn id(self) -> &'static str {
                self.name()
            }

            /// What breaks the rule, in one line.
            pub const fn summary(self) -> &'static str {
                match self { $(Self::$variant => $summary,)* }
            }
        }
    };
}

rules! {
    Enc1 = "ENC1", "the op, its modifiers, the signals or the branch target have no encoding";
    Enc2 = "ENC2", "a condition or flag write beside a signal that has a destination";
    Enc3 = "ENC3", "the two ALUs' conditions and flag writes have no encoding together";
    Enc4 = "ENC4", "more reads than the two ports supply";
    Enc5 = "ENC5", "a small immediate beside another one or beside a signal";
    Enc6 = "ENC6", "a write to a reserved address";
    Enc7 = "ENC7", "a 4-way shader uses rf32 or above";
    Enc8 = "ENC8", "a VPM load, special function or cross-lane op writes outside the register file";
    Enc9 = "ENC9", "two writes to one target in one instruction";
    Enc10 = "ENC10", "a half-word result goes to a peripheral";
    Per1 = "PER1", "these peripheral accesses cannot share an instruction on 4.2";
    Per2 = "PER2", "these peripheral accesses cannot share an instruction on 7.1";
    Per3 = "PER3", "two tile-buffer accesses in one instruction";
    Per4 = "PER4", "a tile-buffer write beside a TMU or sync write";
    Per6 = "PER6", "a signal writes a magic address other than `unifa`";
    Br1 = "BR1", "a branch in a branch's delay slots";
    Br2 = "BR2", "`thrsw` in a branch's delay slots";
    Br3 = "BR3", "a branch in a thread switch's delay slots";
    Br4 = "BR4", "a uniform-stream read in the delay slots of a branch that moves the uniform pointer";
    Br5 = "BR5", "a `unifa` write in a branch's delay slots";
    Br6 = "BR6", "a branch within three instructions after a `unifa` write";
    Br7 = "BR7", "a branch that consults the sample mask directly after `setmsf`";
    Br8 = "BR8", "the uniform pointer here depends on the path taken";
    Ts1 = "TS1", "`thrsw` in a thread switch's delay slots, other than as the last-switch pair";
    Ts2 = "TS2", "a path never announces its last switch with two `thrsw` in a row";
    Ts3 = "TS3", "a second `thrsw` in the final section";
    Ts4 = "TS4", "a fragment shader starts in the final section";
    Ts5 = "TS5", "an accumulator is read after a thread switch has destroyed it";
    Ts7 = "TS7", "a thread switch between `multop` and its `umul24`";
    Ts8 = "TS8", "a special function in a thread switch's delay slots";
    Ts9 = "TS9", "rf0 is read after a thread switch that lost its implicit write";
    Ts10 = "TS10", "a `unifa` write with `thrsw` or in its delay slots";
    End1 = "END1", "a path leaves the program, or loops for ever, without ending the thread";
    End2 = "END2", "a register-file write in the last three instructions";
    End3 = "END3", "a read of rf0, rf1 or rf2 in the last three instructions";
    End4 = "END4", "an ALU writes the register file beside the `thrsw` that ends the thread";
    End5 = "END5", "a use of rf2 or rf3 in the last three instructions";
    End6 = "END6", "a uniform-stream read in the last two instructions";
    End7 = "END7", "`ldvary` in the last three instructions";
    End8 = "END8", "the Z write is the last instruction";
    End9 = "END9", "`tmuwt` is the last instruction";
    End10 = "END10", "`vpmwt` in the last three instructions";
    End11 = "END11", "no `vpmwt` follows the last VPM store";
    End12 = "END12", "the thread ends with a TMU result unread, or a store that no `tmuwt` waited for";
    End13 = "END13", "the thread ends with config bytes unused";
    Un1 = "UN1", "two uniform reads in one instruction";
    Un2 = "UN2", "a `unifa` load within three instructions after the `unifa` write";
    Un3 = "UN3", "a `unifa` load on a path that has not written `unifa`";
    Un4 = "UN4", "a conditional `unifa` write";
    Va2 = "VA2", "`ldunif` or `ldunifa` directly after `ldvary`";
    Va3 = "VA3", "a write to r5 (4.2) or rf0 (7.1) directly after `ldvary`";
    Va4 = "VA4", "`ldvary` names r5 (4.2) or rf0 (7.1) as its destination";
    Va5 = "VA5", "`ldvary` in a thread switch's delay slots";
    Va6 = "VA6", "`ldvary` in a thread switch's second delay slot";
    Va7 = "VA7", "a path reads more or fewer varyings than are declared";
    Va8 = "VA8", "`ldvary` after a thread switch";
    Va9 = "VA9", "a branch within two instructions after `ldvary`";
    Sf1 = "SF1", "r4 is read directly after the write that starts a special function";
    Sf2 = "SF2", "r4 is written, or a special function started, directly after one starts";
    Mu1 = "MU1", "a `multop` is not followed by its `umul24`";
    Mu2 = "MU2", "a conditional `multop`, or `smul24` between `multop` and `umul24`";
    Ro1 = "RO1", "a rotation reads what the previous instruction wrote";
    Ro2 = "RO2", "a rotation by r5 directly after a write to r5";
    Tm1 = "TM1", "a lookup has more writes than the thread's share of the input queue";
    Tm2 = "TM2", "more unread results than the thread's share of the result queue";
    Tm3 = "TM3", "a launch needs the room made by an `ldtmu` beside it that may stall";
    Tm4 = "TM4", "`ldtmu` with no result to read";
    Tm6 = "TM6", "a lookup is never launched, or has texture inputs and a general launch";
    Tm7 = "TM7", "a thread switch inside a lookup";
    Tm8 = "TM8", "a texture lookup has no config word, or more than three";
    Tm9 = "TM9", "a texture lookup asks for no result, or for more than two 16-bit words";
    Tm10 = "TM10", "a fetch through `tmusf` disables automatic LOD";
    Tm12 = "TM12", "a conditional store in per-quad mode";
    Tm13 = "TM13", "`setmsf` inside a lookup";
    Tm14 = "TM14", "a lookup is launched in the final section, read with no switch, or in flight across a branch";
    Tm15 = "TM15", "more than eight lookups in flight";
    Sy1 = "SY1", "no thread switch follows a barrier request";
    Sy2 = "SY2", "a TMU operation is outstanding at a barrier";
    Tl1 = "TL1", "a tile-buffer access before the final section";
    Tl2 = "TL2", "a tile-buffer access before the first thread switch";
    Tl3 = "TL3", "the Z write is missing, repeated, undeclared or after a colour write";
    Tl4 = "TL4", "`setmsf` after the Z write";
    Tl5 = "TL5", "`msf` after the Z write";
    Tl6 = "TL6", "a branch that consults the sample mask after the Z write";
    Tl7 = "TL7", "`setmsf` in a shader that is not declared to write Z";
    Tl8 = "TL8", "a pass-through Z write lacks the per-pixel bit";
    Tl9 = "TL9", "a tile-buffer transfer does not have the words that its config byte implies";
    Tl10 = "TL10", "a fragment shader never writes the tile buffer";
    Tl11 = "TL11", "a conditional tile-buffer access";
    Vp4 = "VP4", "a conditional VPM store other than `stvpmd`";
    Ev1 = "EV1", "neither Mesa's driver nor a published board test shows that this works";
    Ev2 = "EV2", "only a board test shows that this works; Mesa's driver never does it";
}

/// Tells `report` of each rule whose condition holds.
macro_rules! report_if {
    ($report:expr; $($rule:ident if $broken:expr;)+) => {{
        $(if $broken {
            $report($crate::v3d::check::Rule::$rule);
        })+
    }};
}

pub(super) use report_if;
