//! Refusals that are not about tokens: bytes, images, stale thinking and the tool choice.

use super::input::ProviderError;
use super::phrases::{CAPACITY, Phrases, QUOTA};
use super::vocabulary::clean_up;

/// A smaller figure is not the limit of a request, whatever it counts.
const MIN_REQUEST_BYTES: u64 = 10_000;

/// What a server objected to, with the limit if it named one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Refusal {
    TooManyBytes(Option<u64>),
    TooManyImages(Option<u64>),
    /// One image or file is too large. The figure is in bytes.
    LargeAttachment(Option<u64>),
    /// Claude takes large images only in a request that has few.
    TooManyLargeImages,
    /// Claude refuses a thinking block once anything before it has changed.
    StaleThinking,
    /// It may be anything in the request, since the words are unknown or speak of its tools.
    InvalidRequest,
}

static STALE_THINKING: Phrases = Phrases::new(&[
    r"bound~to~a~different~conversation | invalid~signature~in~(?:redacted~)?thinking",
]);
static MANY_LARGE_IMAGES: Phrases = Phrases::new(&[r"many-image~request"]);
static IMAGE_COUNT: Phrases = Phrases::new(&[
    r"too~(?:many|much)~(?:\w+~){0,2}(?:image|media) | (?:number|count)~of~(?:\w+~)?images | image~count
      | (?:at~most|up~to|more~than|max(?:imum)?(?:~of)?|limit~of|only)~\d+~image | \d~images\b.{0,24}exceed
      | (?:max(?:imum)?|limit~of)~(?:\w+~)?images | 图(?:像|片)(?:数量|过多)",
]);
static IMAGE_LIMIT: Phrases = Phrases::new(&[
    r">~?#",
    r"\b(?: at~most | up~to | more~than | max(?:imum)? | limit(?:ed)? | only | allowed )\b [^\d.]{0,48} #",
    r"exceed\w*~# | 最多\D{0,12}#",
]);
static REQUEST_BYTES: Phrases = Phrases::new(&[
    r"\b(?: request | payload | body | entity | content~?-?length | total~(?:\w+~){0,2}size | (?:sent|received)~message )\b
      [^.]{0,32} \b(?: too~(?:large|big) | larger~than~(?:the~)?(?:max|limit|allowed) )
      | \b(?: (?:request|payload|body|total~\w+)~size | payload | request~body | content~?-?length )\b [^.]{0,32} exceed
      | exceed [^.]{0,32} \b(?: request | payload | body )~(?:size|limit) | exceeds~the~maximum~(?:allowed~)?(?:size|number~of~bytes)
      | max~bytes~to~request~body | too~many~(?:\w+~){0,2}bytes
      | \b(?: request | input | prompt )~exceeds [^.]{0,32} \d~?(?:[km]i?b|bytes|characters)\b",
]);
static LARGE_ATTACHMENT: Phrases = Phrases::new(&[
    r"\b(?: image | file | document | pdf | audio | video )~(?:(?:size|dimensions?|is|are)~){0,2}(?:exceed|too~(?:large|big))",
]);
static BYTE_FIGURE: Phrases = Phrases::new(&[
    r"\b(\d{1,12})(?:\.(\d))?\d*~?(bytes|[km]i?b)\b | \b(?:limit|max(?:imum)?|vs\.) _ (\d{5,12})(?:$|[^\d~])",
]);
static TOOLS: Phrases = Phrases::new(&[r"\btools?\b | toolchoice | function~?call"]);

/// For an error that is not about tokens. `None` means that no change to the request would help.
pub(crate) fn read_refusal(error: &ProviderError) -> Option<Refusal> {
    let text = &clean_up(&error.bounded_message());
    if STALE_THINKING.are_in(text) {
        Some(Refusal::StaleThinking)
    } else if CAPACITY.are_in(text) || QUOTA.are_in(text) {
        None
    } else if MANY_LARGE_IMAGES.are_in(text) {
        Some(Refusal::TooManyLargeImages)
    } else if IMAGE_COUNT.are_in(text) {
        // A server that takes no images must say so to the caller, who would not see them go.
        let limit = IMAGE_LIMIT.number_in(text);
        (limit != Some(0)).then_some(Refusal::TooManyImages(limit))
    } else if LARGE_ATTACHMENT.are_in(text) {
        Some(Refusal::LargeAttachment(byte_limit(text)))
    } else if error.status == Some(413) || REQUEST_BYTES.are_in(text) {
        Some(Refusal::TooManyBytes(byte_limit(text)))
    } else {
        let is_invalid = matches!(error.status, Some(400 | 404 | 422 | 501)) || TOOLS.are_in(text);
        is_invalid.then_some(Refusal::InvalidRequest)
    }
}

/// Of the request's size and the limit, the limit is the smaller.
fn byte_limit(text: &[u8]) -> Option<u64> {
    let figures = BYTE_FIGURE.patterns().iter().flat_map(|it| it.captures_iter(text));
    let bytes = figures.filter_map(|found| {
        let group = |index| found.get(index).map(|it| it.as_bytes());
        let number = |index| str::from_utf8(group(index)?).ok()?.parse::<u64>().ok();
        let unit: u64 = match group(3) {
            Some([b'k', ..]) => 1_000,
            Some([b'm', ..]) => 1_000_000,
            _ => 1,
        };
        let tenths =
            number(1).or(number(4))?.checked_mul(10)?.checked_add(number(2).unwrap_or(0))?;
        Some(tenths.checked_mul(unit)? / 10)
    });
    bytes.filter(|bytes| *bytes >= MIN_REQUEST_BYTES).min()
}

#[test]
fn refusals_are_read_as_servers_word_them() {
    use Refusal::*;
    let (bytes, images) = (|it| Some(TooManyBytes(it)), |it| Some(TooManyImages(it)));
    let examples = [
        (413, "", bytes(None)),
        (413, "<html><h1>413 Request Entity Too Large</h1>nginx/1.25.3</html>", bytes(None)),
        (400, "Request body is too large", bytes(None)),
        (500, "request_too_large: Request exceeds the maximum size", bytes(None)),
        (400, "Request payload size exceeds the limit: 20971520 bytes.", bytes(Some(20_971_520))),
        (400, "total message size 5943865 exceeds limit 2097152", bytes(Some(2_097_152))),
        (400, "Exceeded limit on max bytes to request body : 6291456", bytes(None)),
        (500, "Sent message larger than max (50000056 vs. 20971520)", bytes(Some(20_971_520))),
        (
            400,
            "The request is too large to send. (6.6 MB request; 4.5 MB limit)",
            bytes(Some(4_500_000)),
        ),
        (400, "Too many total text bytes: 9876543 > 9000000", bytes(None)),
        (400, "Request content length exceeded 32 MB limit.", bytes(Some(32_000_000))),
        (413, "Request too large (max 20MB)", bytes(Some(20_000_000))),
        (413, "File size is too large", Some(LargeAttachment(None))),
        (400, "image dimensions exceed max allowed size: 8000 pixels", Some(LargeAttachment(None))),
        (400, "request contains 52 images, exceeding the maximum of 50 allowed", images(Some(50))),
        (400, "Too many images in request. Max is 10.", images(Some(10))),
        (400, "Too many images in request: 51, maximum allowed: 50.", images(Some(50))),
        (400, "too many images and documents: 21 + 0 > 20", images(Some(20))),
        (400, "Too much media: 0 document pages + 107 images > 100", images(Some(100))),
        (400, "At most 5 image(s) may be provided in one request.", images(Some(5))),
        (400, "Total number of images exceeds the maximum allowed of 8.", images(Some(8))),
        (400, "Too many images provided. This model supports up to 5 images", images(Some(5))),
        (400, "Exceeded maximum number of images (500) allowed in the request.", images(Some(500))),
        (400, "Too many images", images(None)),
        (400, "At most 0 image(s) may be provided in one request.", None),
        (
            400,
            "dimensions exceed max allowed size for many-image requests: 2000 pixels",
            Some(TooManyLargeImages),
        ),
        (400, "The block is bound to a different conversation.", Some(StaleThinking)),
        (
            400,
            "image exceeds 5 MB maximum: 6500712 bytes > 5242880 bytes",
            Some(LargeAttachment(Some(5_000_000))),
        ),
        (400, "request_rejected", Some(InvalidRequest)),
        (500, "Tool choice is none, but model called a tool", Some(InvalidRequest)),
        (413, "Request too large on tokens per minute (TPM): Limit 6000, Requested 12328", None),
        (429, "Rate limit reached: at most 50 images per minute", None),
        (500, "Internal server error", None),
        (401, "Incorrect API key", None),
    ];
    for (status, message, expected) in examples {
        let error = ProviderError { status: Some(status), message: message.to_owned() };
        assert_eq!(read_refusal(&error), expected, "{message}");
    }
}
