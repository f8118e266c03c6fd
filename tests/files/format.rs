//! The reader and the writer against the `safetensors` crate.

use std::collections::HashMap;

use half::{bf16, f16};
use policy_kernels::safetensors::{
    Document, File, MAX_HEADER_BYTES, MAX_NESTING, PIECE_BYTES, Record, WriteError,
};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, serialize};

use super::{assert_says, bytes_of, read, tensors};

fn file(header: &str, data: &[u8]) -> Vec<u8> {
    [&(header.len() as u64).to_le_bytes(), header.as_bytes(), data].concat()
}

#[test]
fn every_float_type_reads_at_every_alignment() {
    let values = [1.5_f32, -0.25, 6.103_515_6e-5 / 4.0, f32::INFINITY, 0.0, 384.0];
    let encoded = [
        ("f32", Dtype::F32, values.map(f32::to_le_bytes).concat()),
        ("f64", Dtype::F64, values.map(|value| f64::from(value).to_le_bytes()).concat()),
        ("f16", Dtype::F16, values.map(|value| f16::from_f32(value).to_le_bytes()).concat()),
        ("bf16", Dtype::BF16, values.map(|value| bf16::from_f32(value).to_le_bytes()).concat()),
        ("bytes", Dtype::U8, vec![7; 6]),
    ];
    let views = encoded
        .iter()
        .map(|(name, dtype, bytes)| (*name, TensorView::new(*dtype, vec![2, 3], bytes).unwrap()));
    let metadata = HashMap::from([
        ("note".into(), r#"a "quote", {braces} and \ é"#.into()),
        ("format".into(), "pt".into()),
    ]);
    let bytes = serialize(views, Some(metadata)).unwrap();
    for offset in 0..8 {
        let padded = [&vec![0; offset], &bytes[..], &[0xff; 9]].concat();
        let file = File::parse(&padded[offset..]).unwrap();
        assert_eq!(
            (file.byte_len(), file.metadata("format"), file.metadata("absent")),
            (bytes.len(), Some("pt"), None)
        );
        for (name, ..) in &encoded[..4] {
            let (tensor, mut single, mut double) =
                (file.get(name).unwrap().with_shape(&[2, 3]).unwrap(), [0.0; 6], [0.0; 6]);
            tensor.read(&mut single).and(tensor.read(&mut double)).unwrap();
            assert_eq!((single, double), (values, values.map(f64::from)));
        }
        assert_says(
            r#""bytes": cannot be read from U8"#,
            file.get("bytes").unwrap().read(&mut [0.0; 6]),
        );
        assert_says(
            r#""f32": out: expected length 6, found 5"#,
            file.get("f32").unwrap().read(&mut [0.0; 5]),
        );
        assert_says("expected shape [6], found [2, 3]", file.get("f32").unwrap().with_shape(&[6]));
        assert_says(r#""other": missing"#, file.get("other"));
    }
}

#[test]
fn headers_from_other_writers_read_alike() {
    let headers = [
        r#"{"b":{"dtype":"F32","shape":[],"data_offsets":[4,8]},"a":{"dtype":"F32","shape":[1],"data_offsets":[0,4]}}"#,
        r#"{"a":{"data_offsets":[0,4],"shape":[1],"dtype":"F32"},"__metadata__":null,"b":{"shape":[],"dtype":"F32","data_offsets":[4,8]}}     "#,
        " {\r\n\t\"a\": { \"dtype\": \"F32\", \"shape\": [ 1 ], \"data_offsets\": [ 0, 4 ] },\n \"\\u00e9\": {\"dtype\": \"I64\", \"shape\": [0, 9], \"data_offsets\": [4, 4]},
           \"b\": {\"dtype\": \"F32\", \"shape\": [], \"data_offsets\": [4, 8]}, \"__metadata__\": {} }\n",
    ];
    for header in headers {
        let (bytes, mut value) =
            (file(header, &[1.0_f32, 2.0].map(f32::to_le_bytes).concat()), [0.0]);
        File::parse(&bytes).unwrap().get("b").unwrap().read(&mut value).unwrap();
        assert_eq!(value, [2.0_f32]);
    }
}

#[test]
fn unknown_fields_of_an_entry_are_ignored() {
    let with = |field: &str| {
        let entry = format!(r#""dtype":"F32","extra":{field},"shape":[],"data_offsets":[0,4]"#);
        file(&format!(r#"{{"a":{{{entry}}}}}"#), &2.0_f32.to_le_bytes())
    };
    let nested = |levels| "[".repeat(levels) + &"]".repeat(levels);
    let mixed = r#"{"dtype": [1, {"shape": "]}\\"}], "b": {}}"#;
    for field in ["null", "true", "-1.5e+3", r#""a \" } é""#, mixed, &nested(MAX_NESTING)] {
        let (bytes, mut value) = (with(field), [0.0_f32]);
        File::parse(&bytes).unwrap().get("a").unwrap().read(&mut value).unwrap();
        assert_eq!((value, tensors(&bytes).len()), ([2.0], 1));
    }
    let objects = r#"{"a":"#.repeat(40_000);
    for field in [&nested(MAX_NESTING + 1), &nested(100_000), &objects, "[1,]", "nil", ""] {
        assert_says("is damaged, or nests over 16 deep", File::parse(&with(field)));
    }
}

#[test]
fn damaged_headers_are_refused_with_their_cause() {
    let entry = |name: &str, shape: &str, offsets: &str| {
        format!(r#""{name}":{{"dtype":"F32","shape":{shape},"data_offsets":{offsets}}}"#)
    };
    let parse = |entries: &[String]| {
        File::parse(&file(&format!("{{{}}}", entries.join(",")), &[0; 12]))
            .and_then(|file| file.find("a").map(drop))
    };
    let first = entry("a", "[1]", "[0,4]");
    assert_says(r#""a": the data offsets"#, parse(&[entry("a", "[2]", "[0,4]")]));
    assert_says(r#""a": the data offsets"#, parse(&[entry("a", "[1]", "[4,0]")]));
    assert_says(
        r#""a": the data offsets"#,
        parse(&[entry("a", "[4294967295,4294967295,4294967295]", "[0,4]")]),
    );
    assert_says("the data offsets", parse(&[first.clone(), entry("b", "[1]", "[8,12]")]));
    assert_says(
        "the data offsets",
        parse(&[first.clone(), entry("b", "[1]", "[0,4]"), entry("c", "[1]", "[8,12]")]),
    );
    assert_says("truncated", parse(&[entry("a", "[4]", "[0,16]")]));
    assert_says(r#""a": appears twice"#, parse(&[first.clone(), entry("a", "[1]", "[4,8]")]));
    assert_says(r#""a": the limit is 6 axes"#, parse(&[entry("a", "[1,1,1,1,1,1,1]", "[0,4]")]));
    assert_says(r#""a": the header is damaged"#, parse(&[first.replace("F32", "F33")]));
    assert_says(r#""\u{1b}[2J": the header is damaged"#, parse(&["\"\x1b[2J\":1".into()]));
    for nested in [
        format!(r#""__metadata__":{}"#, r#"{"a":"#.repeat(40_000)),
        first.replace("[1]", &"[".repeat(200_000)),
        first.replace("dtype", "other"),
        first.replace("[1]", r#"[1],"shape":[1]"#),
        first.replace("[1]", "[01]"),
        first.replace("[1]", "[1,]"),
        first.replace("[1]", "[18446744073709551616]"),
        first.replace("[0,4]", "[0,4,4]"),
        first.clone() + ",",
        first.clone() + "}",
    ] {
        assert_says("the header is damaged", parse(&[nested]));
    }
    assert_says("the limit is 262144", parse(&[" ".repeat(MAX_HEADER_BYTES)]));
}

#[test]
fn other_kinds_of_file_are_named() {
    let mistakes: [(&[u8], _); 8] = [
        (read("mistake.pth"), "PyTorch .pth"),
        (b"\x80\x02\x8a\x0al\xfc\x9cF\xf9 j\xa8P\x19.", "PyTorch .pth"),
        (b"PK\x03\x04\x14\0\0\0\0\0 and later, policy.pth", ".zip archive"),
        (b"\x80\x04\x95\x10\0\0\0\0\0\0\0\x8c", "pickle"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        (&[0xff; 64], "blank"),
        (br#"{"json": {"but": "no prefix"}}"#, "not a safetensors file"),
        (b"", "truncated"),
    ];
    mistakes.into_iter().for_each(|(bytes, expected)| assert_says(expected, File::parse(bytes)));
}

#[test]
fn the_reference_crate_reads_what_we_write() {
    let values: Vec<f64> = (0..300).map(f64::from).collect();
    let odd_name = "a \"name\" \\ \n é";
    let records = [
        Record::new(odd_name, &[100, 3], &values),
        Record::new("empty", &[0], &[]),
        Record::new("scalar", &[], &[7.0]),
    ]
    .map(Result::unwrap);
    let bytes = bytes_of(&records[..]);
    let found = tensors(&bytes);
    assert_eq!(
        (found.len(), found[odd_name].shape(), found["scalar"].data()),
        (3, &[100, 3][..], &7_f64.to_le_bytes()[..])
    );
    assert_eq!(
        found[odd_name].data(),
        values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>()
    );

    let mut pieces = Vec::new();
    let sink = |piece: &[u8]| {
        pieces.push(piece.to_vec());
        Ok::<_, ()>(())
    };
    records.write(sink).unwrap();
    assert_eq!(pieces, bytes.chunks(PIECE_BYTES).collect::<Vec<_>>());
    assert_eq!(records.write(|_| Err("flash is full")), Err(WriteError::Sink("flash is full")));

    let mut short = vec![0; bytes.len() - 1];
    assert_says("out: expected at least", records.write_to(&mut short));
    assert_says("appears twice", [records[1].clone(), records[1].clone()].write_to(&mut short));
    assert!(short.iter().all(|&byte| byte == 0));
    assert_says("values: expected length 2", Record::new("a", &[2], &[1.0]));
    assert_says("the limit for a name", Record::new(&"é".repeat(40), &[], &[1.0]));
}
