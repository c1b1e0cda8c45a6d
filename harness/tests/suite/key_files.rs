//! Key files as people save them.

use std::io::{Read, Write};

use crate::common::{Sandbox, assert_close, assert_says, membership};
use heapfit::internals::KeyFile;
use heapfit::keys::FileKeys;
use proptest::prelude::*;
use serde_json::{Value, json};

fn read(name: &str, bytes: &[u8], column: Option<&str>) -> Result<Vec<String>, String> {
    read_with(name, bytes, json!({ "column": column }))
}

fn read_with(name: &str, bytes: &[u8], settings: Value) -> Result<Vec<String>, String> {
    let sandbox = Sandbox::new();
    sandbox.write(name, bytes);
    let mut keys: FileKeys = serde_json::from_value(settings).unwrap();
    keys.path = sandbox.path(name);
    let mut file = KeyFile::open(&keys).map_err(|e| e.to_string())?;
    std::iter::from_fn(|| {
        file.next_key().map(|key| key.map(String::from)).map_err(|e| e.to_string()).transpose()
    })
    .collect()
}

fn encodings(text: &str) -> Vec<Vec<u8>> {
    let marked = format!("\u{feff}{text}");
    let gzip = |part: &[u8]| {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
        encoder.write_all(part).unwrap();
        encoder.finish().unwrap()
    };
    vec![
        text.into(),
        text.trim_end().into(),
        text.replace('\n', "\r\n").into(),
        text.replace('\n', "\r").into(),
        text.replace('\n', " \n\n").into(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        [gzip(&text.as_bytes()[..3]), gzip(&text.as_bytes()[3..])].concat(),
        zstd::encode_all(marked.as_bytes(), 1).unwrap(),
        #[cfg(feature = "archives")]
        liblzma::encode_all(text.as_bytes(), 1).unwrap(),
        #[cfg(feature = "archives")]
        std::io::BufReader::new(bzip2::read::BzEncoder::new(text.as_bytes(), Default::default()))
            .bytes()
            .flatten()
            .collect(),
        marked.into(),
    ]
}

#[test]
fn lines_read_the_same_however_they_are_saved() {
    for bytes in encodings("a,1\n\"é\n键\n") {
        assert_eq!(read("k.txt", &bytes, None).unwrap(), ["a,1", "\"é", "键"]);
    }
}

#[test]
fn a_column_reads_the_same_however_it_is_saved() {
    for table in [
        "n,id\n1,\"a,1\"\n2,é\n",
        "Export of ids, 2026\n\nn;ID \n1;a,1\n;\n2;é\n",
        "sep=;\n\"n\";\"id\"\n1;a,1\n2;é;\n3;\n",
        "id\tn\na,1\t1\né\t2\n",
        "id\na,1\né\n",
    ] {
        for bytes in encodings(table) {
            assert_eq!(read("k.csv", &bytes, Some("id")).unwrap(), ["a,1", "é"], "{table}");
        }
    }
}

#[test]
fn doubtful_files_are_refused_with_the_cause() {
    let long = vec![b'x'; 70_000];
    let cases: [(&[u8], Option<&str>, &str); 9] = [
        (b"user_id,n\n1,2\n", Some("userid"), "did you mean `user_id`"),
        (b"id,id\n1,2\n", Some("id"), "two columns"),
        (b"id,n\n1,\"2\n3,4\n", Some("id"), "line 2: a quote is never closed"),
        (b"n,id\n1,5,a\n", Some("id"), "line 2: 3 cells"),
        (b"n,id\n1,a\n", None, "set `column`"),
        (b"a\r\n\r\n\xe9\r\n", None, "line 3: this is not UTF-8"),
        (b"a\0\n\0b\0", None, "NUL"),
        (&long, None, "64 KiB"),
        (b"\x1f\x8b\x08\0\0\0\0\0\0\x03\x4b", None, "k.csv"),
    ];
    for (bytes, column, cause) in cases {
        assert_says(&read("k.csv", bytes, column).unwrap_err(), &[cause]);
    }
}

#[test]
fn lines_with_several_fields_are_refused_with_a_line_and_a_setting() {
    let requests: String =
        (0..60).map(|i| format!("{} /page/{i}\n", ["GET", "PUT"][i % 2])).collect();
    for (text, parts) in [
        ("1 A 10\n2 A 10\n3 A 10\n4 A 10\n", ["line 1, `1 A 10`", "column = 2"]),
        ("100 2 0 0\n101 1 0 1\n", ["4 fields", "one use of one key"]),
        ("pear 900\nplum 5\nnew fig 1\n", ["fields", "one use of one key"]),
        (&requests, ["`GET /page/0`", "column = 2"]),
        ("1,2,3,4,5", ["5 fields", "one key on each line"]),
        ("{\"id\":1}\n{\"id\":2}\n", ["JSON", "column = \"NAME\""]),
        ("[\n{\"id\":1},\n{\"id\":2}\n]\n", ["JSON array", "jq -c"]),
        ("Users\n\nts,user\n1,a\n2,b\n", ["`ts,user`", "`column`"]),
        ("id\n11\n12\n13\n14\n", ["looks like a header", "column = \"id\""]),
        (" name\n------\n a\n b\n(2 rows)\n", ["looks like a header", "column = \"name\""]),
    ] {
        let message = read("k.txt", text.as_bytes(), None).unwrap_err();
        assert_says(&message, &[parts[0], parts[1], "whole_lines = true"]);
        let lines = read_with("k.txt", text.as_bytes(), json!({ "whole_lines": true })).unwrap();
        assert!(lines.iter().eq(text.lines().map(str::trim).filter(|line| !line.is_empty())));
    }
}

#[test]
fn keys_that_merely_hold_spaces_are_whole() {
    for text in [
        "New York\nSan Jose\n",
        "221 Baker Street\n1 Loop\n10 Old Kent Road\n",
        "total\nsum of all\n",
    ] {
        assert_eq!(read("k", text.as_bytes(), None).unwrap(), Vec::from_iter(text.lines()));
    }
}

#[test]
fn a_column_is_found_by_its_number_its_name_or_its_field() {
    let (name, second) = (json!({ "column": "user" }), json!({ "column": 2 }));
    for (text, settings) in [
        ("1 a 10\n  2   b 10\n3 a 10 extra\n", &second),
        ("1,a\n2,b\n3,a\n", &second),
        ("Export of 2026\nts;user\n1;a\n2;b\n3;a\n", &second),
        ("ts user\n1 a\n2 b\n3 a\n", &second),
        ("city,user\nx,a\ny,b\nz,a\n", &json!({ "column": 2, "header": true })),
        ("x,a\ny,b\nz,a\n", &second),
        ("ts user\n1 a\n2 b\n3 a\n", &name),
        ("User\nts,user\n1,a\n2,b\n3,a\n", &name),
        ("User,\n,\nts,user\n1,a\n2,b\n3,a\n", &name),
        ("User list\nuser\na\nb\na\n", &name),
        ("ts,user\n1,a\n2,b\nts,user\n3,a\n", &name),
        ("ts,user\n1,a\nTotal,b\n3,a\n", &name),
        (" ts | user\n----+------\n  1 | a\n  2 | b\n  3 | a\n(3 rows)\n\n", &name),
        ("| ts | user |\n|---|---|\n| 1 | a |\n| 2 | b |\n| 3 | a |\n", &name),
        ("note\tuser\n\"x\ny\"\ta\n\"p\tq\"\tb\nr\t\"a\"\n", &name),
        ("{\"user\":\"a\"}\n{\"user\":null}\n{\"n\":1, \"user\":\"b\"}\n{\"user\":\"a\"}\n", &name),
        (
            "{\"u\":{\"id\":\"a\"}}\n{\"u\":{\"id\":\"b\"}}\n{\"u\":{\"id\":\"a\"}}\n",
            &json!({ "column": "u.id" }),
        ),
    ] {
        for bytes in [text.to_string(), text.replace('\n', "\r\n")] {
            assert_eq!(
                read_with("k", bytes.as_bytes(), settings.clone()).as_deref(),
                Ok(&["a", "b", "a"].map(String::from)[..]),
                "{text}"
            );
        }
    }
}

#[test]
fn a_stray_quote_takes_in_no_rows() {
    for (place, separator) in [(0, "\t"), (1, "\t"), (0, ","), (1, ",")] {
        let row = |i: usize| {
            let mut cells = [
                format!("k{i}"),
                match i {
                    10 => "\"new york",
                    900 => "tv 55\"",
                    _ => "x",
                }
                .into(),
            ];
            cells.swap(0, place);
            cells.join(separator) + "\n"
        };
        let text = row(0).replace("k0", "id") + &(1..=1000).map(row).collect::<String>();
        match read("k", text.as_bytes(), Some("id")) {
            Ok(keys) => assert!(
                separator == "\t" && keys.into_iter().eq((1..=1000).map(|i| format!("k{i}")))
            ),
            Err(message) => {
                assert!(separator == "," && message.contains("line 11: a quote"), "{message}")
            }
        }
    }
}

#[test]
fn what_may_be_no_key_is_refused() {
    for (text, settings, cause) in [
        (
            "ts,user\n1,a\n2,b\nTotal,2\n\n",
            json!({ "column": "user" }),
            "line 4: the last row looks like a row of totals",
        ),
        ("user\na\nuser\nb\n", json!({ "column": "user" }), "line 3: it repeats the header"),
        ("city,user\nx,a\ny,b\n", json!({ "column": 2 }), "header = true"),
        ("1,a\n2,b\n", json!({ "column": 3 }), "no column 3"),
        ("1 a\n2 b\n3 c\n4 d\n5 e\n6\n", json!({ "column": 2 }), "line 6: it has no column 2"),
        (
            "{\"user\":1}\n{\"usr\":1}\n",
            json!({ "column": "user" }),
            "line 2: it has no field `user`",
        ),
        ("PK\x03\x04\0", json!({}), "zip"),
        ("PAR1\x15\0", json!({}), "Parquet"),
    ] {
        assert_says(&read_with("k", text.as_bytes(), settings).unwrap_err(), &[cause]);
    }
}

#[test]
fn a_trace_hits_once_its_column_is_given_and_its_size_is_no_bytes() {
    let sandbox = Sandbox::new();
    sandbox.write("trace", "1 A 10\n2 A 10\n3 A 10\n4 A 10\n");
    let spec = |size: &str, column: &str| {
        format!(
            "family = 'cache'\nsizes = ['{size}']\nkeys = {{ source = 'file', path = 'trace', {column} }}\nvariant = [{{ use = 'lru' }}]"
        )
    };
    assert_says(&sandbox.refusal(&spec("2", "")), &["column = 2"]);
    assert_eq!(sandbox.run(&spec("2", "column = 2")).measured("lru", 2, "hit_rate"), 0.75);
    assert_says(&sandbox.refusal(&spec("1000 B", "column = 2")), &["billion or bytes"]);
}

#[test]
fn a_target_within_a_sorted_file_gets_the_keys_that_are_there() {
    let sandbox = Sandbox::zoo();
    sandbox.write(
        "urls",
        (0..60_000).map(|i| format!("{i:05}/{}\n", "p".repeat(i / 500))).collect::<String>(),
    );
    let top = "sizes = ['2k', '6k']\ntarget = '50k'\nkeys = { source = 'file', path = 'urls' }";
    let rows = sandbox.run(&membership(top, &["use = 'boxed-set'"]));
    let keys: u64 = (0..50_000).map(|i| heapfit::meter::rounded(6 + i / 500, 1)).sum();
    assert_close(
        rows.model("boxed-set", 50_000, "live_bytes"),
        keys as f64 + 17.0 * 65_536.0,
        2e-3,
    );
    assert_eq!(
        rows.measured("boxed-set", 50_000, "live_bytes"),
        rows.model("boxed-set", 50_000, "live_bytes")
    );
    let (fit, real) = (
        rows.find("boxed-set", 50_000, "live_bytes", "fit"),
        rows.measured("boxed-set", 50_000, "live_bytes"),
    );
    let [low, _, high] = fit.get_interval();
    assert!(low < real && real < high, "{fit:?}");
}

#[test]
fn ids_in_a_file_are_not_taken_for_random_ones() {
    let sandbox = Sandbox::new();
    sandbox.write("ids", (0..100).map(|i| format!("{i}\n")).collect::<String>());
    for variant in ["use = 'btree-set'", "use = 'sorted-array'"] {
        let spec = membership("keys = { source = 'file', path = 'ids' }", &[variant]);
        assert_says(&sandbox.refusal(&spec), &["type = \"integer\""]);
    }
}

#[test]
fn duplicates_count_once_and_real_lengths_are_modelled() {
    let sandbox = Sandbox::new();
    let words: String =
        (0..9000).map(|i| format!("{}{}\n", "w".repeat(i % 3000 / 60), i % 3000)).collect();
    sandbox.write("words", words);
    let spec = |sizes: &str| {
        let top = format!(
            "{sizes}\ntarget = '1M'\nworkload = {{}}\nkeys = {{ source = 'file', path = 'words' }}"
        );
        membership(&top, &["use = 'boxed-set'", "use = 'bloom'"])
    };
    let rows = sandbox.run(&spec(""));
    assert_eq!(rows.measured("bloom", 3000, "keys"), 3000.0);
    assert_eq!(rows.find("bloom", 3000, "fp_rate", "measured").verdict, "agree");
    rows.assert_none_disagree();
    sandbox.run(&spec("sizes = [10, 900]")).assert_none_disagree();
    assert_says(&sandbox.refusal(&spec("sizes = [3001]")), &["has 3000 distinct keys"]);
}

proptest! {
    #![proptest_config(crate::common::seeded(300))]
    #[test]
    fn any_bytes_give_keys_or_a_message(
        parts in prop::collection::vec(prop::sample::select(vec![&b"id"[..], b",", b";", b"\"", b"\n", b"\r", b"\0", b"\xff\xfe", b"\x1f\x8b", b" ", b"x"]), 0..24),
        by_column: bool,
    ) {
        match read("k", &parts.concat(), by_column.then_some("id")) {
            Ok(keys) => prop_assert!(keys.iter().all(|key| !key.is_empty() && !key.contains(['\0', '\x01']))),
            Err(message) => prop_assert!(message.starts_with("key file")),
        }
    }
}
