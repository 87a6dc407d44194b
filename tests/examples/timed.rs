//! `#[timed]`: the slowest functions are the program's own.

use std::error::Error;
use std::fmt::{self, Display};
use std::thread::sleep;
use std::time::Duration;

use phasetop_probe as probe;

#[probe::timed]
fn resolve(depth: u32) -> Result<u32, Box<dyn Error>> {
    if depth == 0 {
        sleep(Duration::from_millis(20));
        return Ok("7".parse()?);
    }
    resolve(depth - 1)
}

#[probe::timed(phase, name = "Check")]
fn check(parser: &mut Parser) {
    parser.expression();
    parser.statement();
}

#[probe::timed(phase, crate = probe)]
fn emit<T: Display>(value: T) -> impl Display {
    value.to_string()
}

struct Parser {
    at: usize,
}

#[probe::timed]
impl Parser {
    const fn new() -> Self {
        Self { at: 0 }
    }

    fn expression(&mut self) -> &mut usize {
        self.at += self.peek();
        &mut self.at
    }

    #[probe::timed(name = "any statement")]
    fn statement(&self) {}

    #[probe::timed(skip)]
    fn peek(&self) -> usize {
        1
    }
}

#[probe::timed]
impl Display for Parser {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "at {}", self.at)
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let _probe = probe::init();
    let mut parser = Parser::new();
    check(&mut parser);
    println!("{} {}", resolve(2)?, emit(parser));
    Ok(())
}
