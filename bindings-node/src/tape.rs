//! Replays a value that `ts/guard/tape.ts` flattened. Unlike JSON, a tape keeps lone surrogates,
//! NaN and big integers apart.

use turnguard::parts::{KeyWriter, Unkeyable};

/// An empty tape is a value that could not be flattened.
pub fn replay(mut tape: &[u16], writer: &mut KeyWriter) -> Result<(), Unkeyable> {
    tape.first().ok_or(Unkeyable)?;
    while let Some(&tag) = tape.split_off_first() {
        match u8::try_from(tag).map_err(|_| Unkeyable)? {
            b'n' => writer.null()?,
            b'f' => writer.bool(false)?,
            b't' => writer.bool(true)?,
            b'd' => writer.number(digits(&mut tape)?.parse().map_err(|_| Unkeyable)?)?,
            b'i' => writer.integer(&digits(&mut tape)?)?,
            b's' => writer.string(string(&mut tape)?)?,
            b'[' => writer.begin_array()?,
            b']' => writer.end_array(),
            b'{' => writer.begin_object()?,
            b':' => writer.member(string(&mut tape)?),
            b'}' => writer.end_object(),
            b'u' => writer.absent()?,
            b'r' => writer.raw_arguments(string(&mut tape)?)?,
            _ => return Err(Unkeyable),
        }
    }
    Ok(())
}

/// The text after its length, which takes two units.
fn string<'a>(tape: &mut &'a [u16]) -> Result<&'a [u16], Unkeyable> {
    let Some(&[high, low]) = tape.split_off(..2) else { return Err(Unkeyable) };
    tape.split_off(..usize::from(high) << 16 | usize::from(low)).ok_or(Unkeyable)
}

fn digits(tape: &mut &[u16]) -> Result<String, Unkeyable> {
    string(tape).map(String::from_utf16_lossy)
}
