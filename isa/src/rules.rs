//! What the instruction sets' checkers have in common.

/// Declares `Rule`, from each rule's id and summary, and `Violation`.
macro_rules! rules {
    ($($variant:ident = $id:literal, $summary:literal;)*) => {
        named_enum! {
            /// A rule that code must keep. It prints as its id.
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

        /// A broken rule, and the instruction at which it shows.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
        #[error("instruction {}: {}: {}", self.index, self.rule, self.rule.summary())]
        pub struct Violation {
            pub index: usize,
            pub rule: Rule,
        }
    };
}

/// Tells `report` of each rule whose condition holds. The rules are those of the `Rule` in scope.
macro_rules! report_if {
    ($report:expr; $($rule:ident if $broken:expr;)+) => {{
        $(if $broken {
            $report(Rule::$rule);
        })+
    }};
}

/// How many instructions ago something last happened: 0 is the current one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Ago(pub u8);

impl Ago {
    /// No rule looks further back than this.
    pub const LONG: Self = Self(4);

    pub fn advance(&mut self, happens_now: bool) {
        *self = if happens_now { Self(0) } else { Self(self.0 + 1).min(Self::LONG) };
    }

    /// Whether the next instruction is among the `count` that follow the event.
    pub fn next_within(self, count: u8) -> bool {
        self.0 < count
    }
}
