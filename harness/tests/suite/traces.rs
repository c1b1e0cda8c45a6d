//! Traces as they are published: with sizes, with counts, and in formats of their own.

use std::io::Write;

use heapfit::internals::Stream;
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::common::{Sandbox, assert_says, seeded};

/// Each request's key and size, with 0 where there are no sizes.
fn read(bytes: impl AsRef<[u8]>, mut settings: Value) -> Result<Vec<(String, u64)>, String> {
    let sandbox = Sandbox::new();
    sandbox.write("trace", bytes);
    (settings["source"], settings["path"]) = (json!("file"), json!(sandbox.path("trace")));
    let read = || {
        let (mut stream, mut all) =
            (Stream::new(&serde_json::from_value(settings)?, 0)?, Vec::new());
        while let Some(batch) = stream.next_batch()? {
            let sizes = batch.sizes.iter().copied().chain(std::iter::repeat(0));
            all.extend(batch.keys().iter().map(|key| key.text().into()).zip(sizes));
        }
        heapfit::Result::Ok(all)
    };
    read().map_err(|cause: heapfit::Error| cause.to_string())
}

fn record(id: u64, size: u32, next: i64) -> Vec<u8> {
    [&7u32.to_le_bytes()[..], &id.to_le_bytes(), &size.to_le_bytes(), &next.to_le_bytes()].concat()
}

fn spec(family: &str, top: &str, keys: &str, variant: &str) -> String {
    format!(
        "family = '{family}'\n{top}\nkeys = {{ source = 'file', path = 'trace', {keys} }}\nvariant = [{{ use = '{variant}' }}]"
    )
}

proptest! {
    #![proptest_config(seeded(30))]
    #[test]
    fn a_trace_reads_the_same_in_each_layout(
        rows in prop::collection::vec((any::<u64>(), prop_oneof![0u32..3, any::<u32>()], 0usize..3000), 1..12),
    ) {
        let all = |line: &dyn Fn(u64, u32, usize) -> Vec<u8>| {
            Vec::from_iter(rows.iter().flat_map(|&(id, size, count)| line(id, size, count)))
        };
        let kept = rows.iter().filter(|row| row.1 > 0);
        let expected = Vec::from_iter(kept.flat_map(|&(id, size, count)| vec![(id.to_string(), size.into()); count]));
        let named = json!({ "column": "id", "size_column": "bytes", "count_column": "n" });
        let binary = all(&|id, size, count| record(id, size, -1).repeat(count));
        for (bytes, settings) in [
            (all(&|id, size, count| format!("9 {count} {id} {size}\n").into()), json!({ "column": 3, "size_column": 4, "count_column": 2 })),
            ([b"N,id,Bytes\r\n".into(), all(&|id, size, count| format!("{count},{id},\"{size}\"\r\n").into())].concat(), named.clone()),
            (all(&|id, size, count| format!("{}\n", json!({ "id": id, "bytes": size, "n": count })).into()), named),
            (zstd::encode_all(&*binary, 1).unwrap(), json!({ "format": "oracle-general" })),
            (binary, json!({ "format": "oracle-general" })),
        ] {
            prop_assert_eq!(read(bytes, settings), Ok(expected.clone()));
        }
    }
}

#[test]
fn a_line_of_an_arc_trace_is_a_range_of_blocks() {
    let (sandbox, trace) = (Sandbox::new(), "100 2 0 0\n101 1 0 1\n");
    let blocks = ["100", "101", "101"].map(|block| (block.into(), 512));
    assert_eq!(read(trace, json!({ "format": "arc" })).unwrap(), blocks);
    sandbox.write("trace", trace);
    assert_says(&sandbox.refusal(&spec("cache", "sizes = 9", "", "lru")), &["format = \"arc\""]);
    let rows = sandbox.run(&spec("cache", "sizes = 9", "format = 'arc'", "lru"));
    assert_eq!(rows.measured("lru", 9, "hit_rate"), 1.0 / 3.0);
}

#[test]
fn counts_are_uses_of_a_key() {
    let sandbox = Sandbox::new();
    for (text, column) in
        [("pear 900\nplum 5\nfig 1\n", 2), ("  900 pear\n    5 plum\n    1 fig\n", 1)]
    {
        sandbox.write("trace", text);
        let counted = format!("count_column = {column}");
        let rows = sandbox.run(&spec("top-k", "", &counted, "hash-map"));
        assert_eq!(rows.measured("hash-map", 906, "top_count"), 900.0);
        let rows = sandbox.run(&spec("top-k", "sizes = [10, 20, 903]", &counted, "hash-map"));
        assert_eq!([20, 903].map(|n| rows.measured("hash-map", n, "keys")), [1.0, 2.0]);
    }
    sandbox.write("trace", "pear 900\nplum 5\nfig 1\n");
    assert_says(&sandbox.refusal(&spec("top-k", "", "", "hash-map")), &["count_column"]);
}

#[test]
fn the_key_of_a_counted_line_is_the_rest_of_that_line() {
    let expected = ["GET /a", "GET /a", "GET /b, c", "\"x\" y", "z"].map(String::from);
    for text in [
        "      2 GET /a\n      1 GET /b, c\n      1 \"x\" y\n      3 \n      1 z\n",
        "2 GET /a\r\n1 GET /b, c\r\n1 \"x\" y\r\n1 z",
    ] {
        for settings in [json!({ "count_column": 1 }), json!({ "count_column": 1, "column": 2 })] {
            assert_eq!(
                Vec::from_iter(read(text, settings).unwrap().into_iter().map(|entry| entry.0)),
                expected
            );
        }
    }
    let table = read("1 a 70\n1 b 80\n", json!({ "count_column": 1, "column": 2 })).unwrap();
    assert_eq!(table, [("a".into(), 0), ("b".into(), 0)]);
}

#[test]
fn nulls_floats_and_padding_read_as_in_a_clean_file() {
    let (settings, clean) =
        (json!({ "column": "id", "size_column": "size" }), "id,size\n7,1000\n9,5\n");
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    std::io::Write::write_all(&mut gzip, clean.as_bytes()).unwrap();
    let files: [Vec<u8>; 4] = [
        "id,size\n7,1.000E+03\n8,-\n8,null\n9,5\n".into(),
        "id\tsize\n7\t1000\n\\N\t3\n8\t\\N\n9\t5\n".into(),
        "{\"id\":7.0,\"size\":1000.0}\n{\"id\":8,\"size\":null}\n{\"id\":9,\"size\":5}\n".into(),
        [gzip.finish().unwrap(), vec![0; 70_000]].concat(),
    ];
    for file in files {
        assert_eq!(read(file, settings.clone()).unwrap(), [("7".into(), 1000), ("9".into(), 5)]);
    }
}

#[test]
fn a_tar_archive_is_named() {
    let sandbox = Sandbox::new();
    sandbox.write("keys.txt", "a\nb\n");
    assert!(
        std::process::Command::new("tar")
            .args(["-czf", "keys.tar.gz", "keys.txt"])
            .current_dir(sandbox.path(""))
            .status()
            .unwrap()
            .success()
    );
    assert_says(
        &read(std::fs::read(sandbox.path("keys.tar.gz")).unwrap(), json!({})).unwrap_err(),
        &["tar archive"],
    );
}

#[test]
fn the_top_ids_are_shown_as_numbers() {
    let sandbox = Sandbox::new();
    sandbox.write("trace", "0x10001\n65537\n3\n");
    let rows =
        sandbox.run(&spec("top-k", "workload.store_keys = true", "type = 'integer'", "hash-map"));
    assert_eq!(rows.measured("hash-map", 3, "top_count"), 2.0);
    assert_says(&sandbox.read("reports/latest/t/report.md"), &["65537"]);
}

#[test]
fn a_broken_trace_is_refused_with_the_place() {
    let (arc, binary) = (json!({ "format": "arc" }), json!({ "format": "oracle-general" }));
    let (sized, counted) = (json!({ "column": 1, "size_column": 2 }), json!({ "count_column": 2 }));
    let two = [record(1, 9, 2), record(1, 9, i64::MAX)].concat();
    let packed = zstd::encode_all(&*two, 1).unwrap();
    let unclosed = format!("id,n\n1,2\n3,\"4\n{}", "5,6\n".repeat(600_000));
    let cases: [(&[u8], &Value, &str); 17] = [
        (&two[..40], &binary, "record 2 (byte 24): the file ends inside"),
        (&packed[..packed.len() - 2], &binary, "record "),
        (
            b"1,2,3\n4,5,6\n7,8,9\n1,2,3\n",
            &binary,
            "record 1 (byte 0): this is not an oracleGeneral",
        ),
        (&two, &json!({}), "format = \"oracle-general\""),
        (b"1 2 0 0\n3 4 0", &arc, "line 2: `3 4 0` is not a line of an ARC trace"),
        (b"1 2 0 0 5\n", &arc, "line 1"),
        (b"18446744073709551615 2 0 0\n", &arc, "line 1"),
        (b"a1,5\nb1,6\nc1,\n", &sized, "line 3: it has no size"),
        (b"a1,5\nb1,1.5\n", &sized, "line 2: the size `1.5`"),
        (b"a1;5\nb1;1,200\n", &sized, "line 2: the size `1,200`"),
        (b"a1,5\n", &json!({ "column": 1, "size_column": 1 }), "holds the keys"),
        (
            b"id,size\na,5\n",
            &json!({ "column": "id", "size_column": "sise" }),
            "did you mean `size`",
        ),
        (
            b"word,n\npear,NaN\nplum,5\nfig,4\nlime,3\nkiwi,2\n",
            &counted,
            "line 2, `pear,NaN`, is unlike",
        ),
        (b"pear;1 900\nplum;5\nfig;4\nlime;3\n", &counted, "`1 900` in column 2"),
        (b"1 5 a\n2 6 b\n", &counted, "set `column`"),
        (b"a 5\nb 6\nc 7\nd 8\nroute 66 5\n", &counted, "line 5: it has more than a key"),
        (
            unclosed.as_bytes(),
            &json!({ "column": "id" }),
            "line 3: a quote is never closed, or the row is longer",
        ),
    ];
    for (bytes, settings, cause) in cases {
        assert_says(&read(bytes, settings.clone()).unwrap_err(), &[cause]);
    }
}

#[test]
fn a_long_trace_that_is_cut_off_is_refused_before_the_run() {
    let sandbox = Sandbox::new();
    sandbox.write("trace", &record(1, 9, -1).repeat(300_001)[..24 * 300_000 + 5]);
    let refusal = sandbox.refusal(&spec("cache", "sizes = 9", "format = 'oracle-general'", "lru"));
    assert_says(&refusal, &["record 300001 (byte 7200000)"]);
}

#[test]
fn a_large_window_is_read_from_the_part_that_first_needs_it() {
    fn zstd(text: &str, is_large: bool) -> Vec<u8> {
        let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
        encoder.window_log(if is_large { 28 } else { 20 }).unwrap();
        encoder.write_all(text.as_bytes()).unwrap();
        encoder.finish().unwrap()
    }
    let packers: &[fn(&str, bool) -> Vec<u8>] = &[
        zstd,
        #[cfg(feature = "archives")]
        |text, is_large| {
            liblzma::encode_all(text.as_bytes(), if is_large { 7 } else { 1 }).unwrap()
        },
    ];
    let (sandbox, spec) = (Sandbox::new(), spec("cache", "sizes = 9", "", "lru"));
    for pack in packers {
        let trace = [pack("k1\nk2\nk", false), pack("1\nk3\nk2\n", true)].concat();
        sandbox.write("trace", &trace);
        assert_eq!(sandbox.run(&spec).measured("lru", 9, "hit_rate"), 2.0 / 5.0);
        sandbox.write("trace", &trace[..trace.len() - 2]);
        assert_says(&sandbox.refusal(&spec), &["trace, line ", "is cut short"]);
    }
}

#[test]
fn lines_are_whole_across_the_reader_s_buffers() {
    let keys = Vec::from_iter((0..3000).map(|i| format!("{i}{}", "x".repeat(i * 7 % 900))));
    for end in ["\n", "\r\n", "\r\r"] {
        let read = read(keys.join(end), json!({})).unwrap();
        assert!(read.iter().map(|request| &request.0).eq(&keys));
    }
}

#[test]
fn a_setting_that_would_be_ignored_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("trace", "1 2 0 0\n");
    let refusal =
        |family, keys, variant| sandbox.refusal(&spec(family, "sizes = 1", keys, variant));
    assert_says(&refusal("cache", "format = 'arc', column = 2", "lru"), &["`column` has no use"]);
    assert_says(&refusal("top-k", "column = 1, size_column = 2", "hash-map"), &["only caches"]);
}
