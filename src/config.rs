//! A rank's settings. It reads them from its environment, so they work under any launcher.

use std::fmt;
use std::str::FromStr;

use weir_pml::BUDGET_MAX;

/// A setting that makes no sense.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ConfigError(String);

/// The bytes of unmatched messages that one rank may store.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Budget(pub usize);

impl Budget {
    /// The variable that sets it.
    pub const VARIABLE: &str = "WEIR_BUDGET";
}

impl Default for Budget {
    fn default() -> Self {
        Self(32 << 20)
    }
}

impl FromStr for Budget {
    type Err = ConfigError;

    fn from_str(text: &str) -> Result<Self, ConfigError> {
        match parse_size::Config::new().with_binary().parse_size(text.trim()) {
            Ok(bytes) if bytes <= BUDGET_MAX as u64 => Ok(Self(bytes as usize)),
            Ok(_) => Err(ConfigError(format!(
                "{text:?} is more than the largest budget, {}GiB",
                BUDGET_MAX >> 30
            ))),
            Err(_) => Err(ConfigError(format!(
                "{text:?} is not a size: write one like 32MiB, 512KiB or 0"
            ))),
        }
    }
}

/// A way for ranks to reach each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TransportKind {
    /// Shared memory, on one host.
    Shm,
    /// TCP.
    Tcp,
}

impl TransportKind {
    /// Every transport, the best first.
    pub const ALL: [Self; 2] = [Self::Shm, Self::Tcp];

    fn name(self) -> &'static str {
        match self {
            Self::Shm => "shm",
            Self::Tcp => "tcp",
        }
    }
}

impl fmt::Display for TransportKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// The transports that a rank may use. It takes the best of them that reaches each peer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Transports(Vec<TransportKind>);

impl Transports {
    /// The variable that sets it.
    pub const VARIABLE: &str = "WEIR_TRANSPORTS";

    /// Whether this transport may be used.
    pub fn allows(&self, kind: TransportKind) -> bool {
        self.0.contains(&kind)
    }
}

impl Default for Transports {
    fn default() -> Self {
        Self(TransportKind::ALL.into())
    }
}

impl FromStr for Transports {
    type Err = ConfigError;

    fn from_str(text: &str) -> Result<Self, ConfigError> {
        let parse = |name: &str| {
            TransportKind::ALL
                .into_iter()
                .find(|kind| kind.name().eq_ignore_ascii_case(name.trim()))
                .ok_or_else(|| {
                    let known = TransportKind::ALL.map(TransportKind::name).join(",");
                    ConfigError(format!(
                        "{:?} is not a transport: choose from {known}",
                        name.trim()
                    ))
                })
        };
        text.split(',').map(parse).collect::<Result<_, _>>().map(Self)
    }
}

/// All of a rank's settings.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Config {
    /// From `WEIR_BUDGET`.
    pub budget: Budget,
    /// From `WEIR_TRANSPORTS`.
    pub transports: Transports,
}

impl Config {
    /// Reads the environment. A variable that is unset or empty has its default.
    pub fn from_env() -> Result<Self, ConfigError> {
        Ok(Self { budget: read(Budget::VARIABLE)?, transports: read(Transports::VARIABLE)? })
    }
}

fn read<T: Default + FromStr<Err = ConfigError>>(variable: &str) -> Result<T, ConfigError> {
    match std::env::var_os(variable).filter(|text| !text.is_empty()) {
        Some(text) => text
            .to_string_lossy()
            .parse()
            .map_err(|error| ConfigError(format!("{variable}: {error}"))),
        None => Ok(T::default()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_budget_is_read_as_people_write_it() {
        for text in ["32MiB", "32M", "32 mb", " 32768k\r", "33554432"] {
            assert_eq!(text.parse(), Ok(Budget(32 << 20)), "{text:?}");
        }
        assert_eq!("0".parse(), Ok(Budget(0)));
    }

    #[test]
    fn a_bad_setting_is_quoted_with_its_remedy() {
        let error = |error: ConfigError| error.to_string();
        assert_eq!(
            "-1".parse::<Budget>().map_err(error),
            Err(r#""-1" is not a size: write one like 32MiB, 512KiB or 0"#.into())
        );
        assert_eq!(
            "1T".parse::<Budget>().map_err(error),
            Err(r#""1T" is more than the largest budget, 256GiB"#.into())
        );
        assert_eq!(
            "shm, udp".parse::<Transports>().map_err(error),
            Err(r#""udp" is not a transport: choose from shm,tcp"#.into())
        );
    }
}
