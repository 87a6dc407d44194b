//! One event, borrowed from the text. Producers disagree on types, so any field may have any.

use std::borrow::Cow;
use std::fmt;

use serde::Deserialize;
use serde::de::{Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};

use crate::import::spans::Moment;

/// Times beyond this, about 146 years, are no times. Any two others can be subtracted.
const LATEST: Moment = Moment::MAX / 2;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Field<'a> {
    #[default]
    Absent,
    Integer(i64),
    Float(f64),
    Text(Cow<'a, str>),
    /// What we use of an object.
    Object(Args<'a>),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Args<'a> {
    /// The unit of work, or in metadata the name.
    pub subject: Option<Cow<'a, str>>,
    pub key: Key,
}

/// Which key of an object was found. A later one outranks an earlier.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Key {
    #[default]
    None,
    Name,
    File,
    Detail,
    /// `avg ms`, which marks one of LLVM's sums.
    Average,
}

impl Field<'_> {
    pub fn text(&self) -> Option<Cow<'_, str>> {
        match self {
            Self::Text(text) => Some(Cow::Borrowed(text)),
            Self::Integer(number) => Some(number.to_string().into()),
            Self::Float(number) => Some(number.to_string().into()),
            Self::Absent | Self::Object(_) => None,
        }
    }

    /// A number of microseconds, in nanoseconds.
    pub fn time(&self) -> Option<Moment> {
        let nanos = match self {
            Self::Integer(micros) => micros.checked_mul(1000),
            // In two parts, since a time of day in nanoseconds has more digits than a float.
            Self::Float(micros) => {
                let whole = *micros as i64;
                let part = (micros - whole as f64) * 1000.0;
                whole.checked_mul(1000)?.checked_add((part + 0.5_f64.copysign(part)) as i64)
            }
            Self::Text(text) => {
                Self::Float(text.parse().ok().filter(|n: &f64| n.is_finite())?).time()
            }
            Self::Absent | Self::Object(_) => None,
        };
        nanos.filter(|nanos| (-LATEST..LATEST).contains(nanos))
    }
}

#[derive(Debug, Default)]
pub struct Event<'a> {
    pub ph: Field<'a>,
    pub name: Field<'a>,
    pub cat: Field<'a>,
    pub pid: Field<'a>,
    pub tid: Field<'a>,
    pub id: Field<'a>,
    pub ts: Field<'a>,
    pub dur: Field<'a>,
    pub tdur: Field<'a>,
    pub args: Args<'a>,
}

impl<'de> Deserialize<'de> for Event<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(EventVisitor)
    }
}

/// An object's key. As bytes, it need not be checked for UTF-8.
#[derive(Deserialize)]
#[serde(transparent)]
struct RawKey<'a>(#[serde(borrow)] Cow<'a, [u8]>);

struct EventVisitor;

impl<'de> Visitor<'de> for EventVisitor {
    type Value = Event<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an event")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Event<'de>, A::Error> {
        let mut event = Event::default();
        while let Some(RawKey(key)) = map.next_key()? {
            match &*key {
                b"ph" => event.ph = map.next_value()?,
                b"name" => event.name = map.next_value()?,
                b"cat" => event.cat = map.next_value()?,
                b"pid" => event.pid = map.next_value()?,
                b"tid" => event.tid = map.next_value()?,
                b"id" => event.id = map.next_value()?,
                b"ts" => event.ts = map.next_value()?,
                b"dur" => event.dur = map.next_value()?,
                b"tdur" => event.tdur = map.next_value()?,
                b"args" => {
                    if let Field::Object(args) = map.next_value()? {
                        event.args = args;
                    }
                }
                _ => _ = map.next_value::<IgnoredAny>()?,
            }
        }
        Ok(event)
    }
}

impl<'de> Deserialize<'de> for Field<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(FieldVisitor)
    }
}

struct FieldVisitor;

impl<'de> Visitor<'de> for FieldVisitor {
    type Value = Field<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_i64<E: Error>(self, number: i64) -> Result<Field<'de>, E> {
        Ok(Field::Integer(number))
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<Field<'de>, E> {
        Ok(i64::try_from(number)
            .map_or_else(|_| Field::Text(number.to_string().into()), Field::Integer))
    }

    fn visit_f64<E: Error>(self, number: f64) -> Result<Field<'de>, E> {
        Ok(Field::Float(number))
    }

    fn visit_borrowed_str<E: Error>(self, text: &'de str) -> Result<Field<'de>, E> {
        Ok(Field::Text(text.into()))
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Field<'de>, E> {
        Ok(Field::Text(text.to_owned().into()))
    }

    fn visit_bool<E: Error>(self, _: bool) -> Result<Field<'de>, E> {
        Ok(Field::Absent)
    }

    fn visit_unit<E: Error>(self) -> Result<Field<'de>, E> {
        Ok(Field::Absent)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Field<'de>, A::Error> {
        IgnoredAny.visit_seq(items).map(|_| Field::Absent)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Field<'de>, A::Error> {
        let mut args = Args::default();
        while let Some(RawKey(key)) = map.next_key()? {
            let key = match &*key {
                b"name" => Key::Name,
                b"path" | b"fileName" => Key::File,
                b"detail" => Key::Detail,
                b"avg ms" => Key::Average,
                _ => Key::None,
            };
            if key <= args.key {
                map.next_value::<IgnoredAny>()?;
            } else if let Field::Text(text) = map.next_value()? {
                args = Args { subject: Some(text), key };
            } else if key == Key::Average {
                args.key = key;
            }
        }
        Ok(Field::Object(args))
    }
}
