//! Datadog's scanner as a filter, with six plain patterns. It masks a line at a time.

use dd_sds::{MatchAction, RegexRuleConfig, RootRuleConfig, Scanner};
use std::io::{BufRead, BufWriter, Write, stdin, stdout};

const PATTERNS: [(&str, &str); 6] = [
    ("EMAIL", r"[A-Za-z0-9._%+-]+@[A-Za-z0-9.-]+\.[A-Za-z]{2,}"),
    ("IP_ADDRESS", r"\b(?:\d{1,3}\.){3}\d{1,3}\b"),
    ("SSN", r"\b\d{3}-\d{2}-\d{4}\b"),
    ("CREDIT_CARD", r"\b\d{4}[ -]?\d{4}[ -]?\d{4}[ -]?\d{4}\b"),
    ("PHONE", r"\(?\b\d{3}\)?[ .-]\d{3}[ .-]\d{4}\b"),
    ("IBAN", r"\b[A-Z]{2}\d{2}[A-Z0-9]{11,30}\b"),
];

fn main() -> std::io::Result<()> {
    let rules = PATTERNS.map(|(name, pattern)| {
        let replacement = format!("[{name}]");
        RootRuleConfig::new(RegexRuleConfig::new(pattern).build())
            .match_action(MatchAction::Redact { replacement })
    });
    let scanner = Scanner::builder(&rules).build().expect("a pattern is refused");
    let (mut input, mut output) = (stdin().lock(), BufWriter::with_capacity(1 << 16, stdout().lock()));
    let mut line = String::new();
    while input.read_line(&mut line)? > 0 {
        scanner.scan(&mut line).expect("the scan failed");
        output.write_all(line.as_bytes())?;
        line.clear();
    }
    output.flush()
}
