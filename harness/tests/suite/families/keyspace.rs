//! Command templates, against the same keyspace written by a script inside the server.

use super::redis::Shared;
use super::spec;
use crate::common::{Sandbox, assert_close, assert_says, checkout};

/// A template, the script's command for item `i` with value `v`, and a read that ends its rehash.
const SHAPES: [[&str; 3]; 3] = [
    [
        "SET user:{key} {value} EX 3600",
        "'SET', 'user:' .. i, v, 'EX', 3600",
        "'EXPIRE', 'user:' .. i, 3600 * redis.call('PERSIST', 'user:' .. i)",
    ],
    ["ZADD board {i} {key}", "'ZADD', 'board', i, i", "'ZSCORE', 'board', i"],
    ["HSET b:{bucket} {key} {value}", "'HSET', bucket(i), i, v", "'HGET', bucket(i), i"],
];

fn variant(template: &str, more: &str) -> String {
    format!("use = 'redis', params = {{ commands = ['{template}'], {more} }}")
}

/// The rise in `used_memory` once `n` items are written, and once they have all been read.
fn scripted(server: &mut Shared, [_, write, read]: [&str; 3], n: u64, buckets: u64) -> [f64; 2] {
    let mut each = |command: &str, n: u64| {
        let script = format!(
            "local v = string.rep('v', 32)
             local function bucket(i) return 'b:' .. tonumber(redis.sha1hex(i):sub(1, 8), 16) % {buckets} end
             for i = 0, {n} - 1 do redis.call({command}) end
             collectgarbage()"
        );
        redis::cmd("EVAL").arg((script, 0)).exec(&mut server.connection).unwrap();
        server.ask::<redis::InfoDict>("INFO memory").get::<f64>("used_memory").unwrap()
    };
    let empty = [each(write, 1), each(read, 1), each("'FLUSHALL', 'SYNC'", 1)][2];
    [each(write, n) - empty, each(read, n) - empty]
}

fn assert_projected(program: &str, from: u64, target: u64, buckets: u64) {
    let sandbox = Sandbox::new();
    let mut server = Shared::of(program, &sandbox);
    server.ask::<()>("CONFIG SET activerehashing no");
    let top = format!(
        "sizes = [{from}]\ntarget = {target}\nkeys = {{ source = 'sequential', universe = '2^32' }}"
    );
    for shape in SHAPES {
        let more = if shape[0].contains("{bucket}") {
            format!(", buckets = {buckets}")
        } else {
            String::new()
        };
        let variant = variant(shape[0], &format!("server = ['{program}']{more}"));
        let rows = sandbox.run(&spec("keyspace", &top, &[&variant]));
        let [live, peak] = ["live_bytes", "peak_bytes"]
            .map(|metric| rows.find("redis", target, metric, "fit").value.unwrap());
        let [written, settled] = scripted(&mut server, shape, target, buckets);
        println!("{program}, {}: live {live} of {settled}, peak {peak} of {written}", shape[0]);
        assert_close(live, settled, 0.03);
        assert!(peak > 0.97 * written && peak < 1.2 * written, "{peak} and {written}");
    }
}

#[test]
#[ignore = "needs Redis"]
fn keyspaces_are_projected_past_an_encoding_and_longer_ids() {
    // A bucket would be a listpack of 200 at the measured size, and is a table at the target.
    assert_projected("redis-server", 40_000, 300_000, 200);
}

/// `HEAPFIT_TEST_SERVERS` lists other servers' programs, as `PATH` does.
#[test]
#[ignore = "needs Redis, Valkey and a minute"]
fn at_full_size_keyspaces_are_projected_within_3_percent() {
    let others = std::env::var("HEAPFIT_TEST_SERVERS").unwrap_or_default();
    let others = others.split(':').filter(|program| !program.is_empty());
    for program in ["redis-server", "valkey-server"].into_iter().chain(others) {
        assert_projected(program, 100_000, 3_000_000, 1024);
    }
}

#[test]
#[ignore = "needs Redis"]
fn the_peak_holds_the_old_table_and_an_encoding_that_will_change_is_not_projected() {
    let sandbox = Sandbox::new();
    let top = "sizes = [65537]\nkeys.source = 'sha256-hex'";
    let rows = sandbox.run(&spec("keyspace", top, &[&variant("SADD s {key}", "value_bytes = 1")]));
    let [live, peak] =
        ["live_bytes", "peak_bytes"].map(|name| rows.measured("redis", 65_537, name));
    assert_close(peak - live, 8.0 * 65_536.0, 0.1);

    let small = variant("ZADD z {i} {key}", "value_bytes = 1");
    sandbox.write("t.toml", spec("keyspace", "sizes = [100]\ntarget = '1M'", &[&small]));
    assert_says(
        &sandbox.exits(1, "run t.toml").err,
        &["zset-max-listpack-entries", "a larger size"],
    );
}

#[test]
#[ignore = "needs Redis"]
fn a_shared_server_needs_only_the_documented_rights_and_keeps_only_its_own_keys() {
    let sandbox = Sandbox::new();
    let mut shared = Shared::of("redis-server", &sandbox);
    let manual = std::fs::read_to_string(checkout("docs/external.md")).unwrap();
    let rights = manual.split("ACL SETUSER").nth(1).unwrap().split("\n```").next().unwrap();
    let rights = Vec::from_iter(rights.split_whitespace()).join(" ");
    shared.ask::<()>(&format!("ACL SETUSER {rights} +set +hset +xadd"));
    let url = format!("redis://heapfit:PASSWORD@{}", shared.url.split('@').nth(1).unwrap());
    let keys = (0..3000).map(|i| format!("\"x {i}\r\nDEL theirs {{value}} of a long name\",1\n"));
    sandbox.write("keys.csv", format!("key,other\ntheirs,1\n{}", String::from_iter(keys)));
    let commands = "commands = ['SET {key} {value} EX 1', 'HSET b:{bucket} {key} 1', 'XADD events * k {key}'], buckets = 9";
    let rows = sandbox.run(&spec(
        "keyspace",
        "sizes = [3000]\ntarget = 30000\nkeys = { source = 'file', path = 'keys.csv', column = 'key' }",
        &[
            &format!("use = 'redis', name = 'private', params = {{ {commands} }}"),
            &format!("use = 'redis', name = 'shared', params = {{ {commands}, url = '{url}' }}"),
            ],
    ));
    let row = rows.find("shared", 3000, "live_bytes", "measured");
    let private = rows.measured("private", 3000, "live_bytes");
    assert!((row.low.unwrap()..row.high.unwrap()).contains(&private), "{row:?} {private}");
    // The statistics of commands that only the weighing uses would add a tenth to the private one.
    assert!(private < 1.08 * row.value.unwrap(), "{row:?} {private}");
    let set = format!("use = 'redis-set', params.url = '{url}'");
    sandbox.run(&spec("membership", "sizes = [1000]\nworkload.max_probes = 10", &[&set]));
    assert_eq!(shared.ask::<Vec<String>>("KEYS *"), ["theirs"]);
    assert_eq!(shared.ask::<String>("GET theirs"), "precious");
    assert_eq!(shared.ask::<i64>("TTL theirs"), -1);
}

#[test]
fn a_template_that_could_do_harm_or_makes_no_sense_is_refused() {
    let sandbox = Sandbox::new();
    let shared = format!("url = 'unix://{}'", sandbox.path("none").display());
    for (template, more, cause) in [
        ("FLUSHALL {key}", &*shared, "`FLUSHALL` is not known to write just one key"),
        ("MSET a{key} 1 b{key} 2", &shared, "`MSET` is not known"),
        ("{key} a b", &shared, "`{key}` is not known"),
        ("SET a:{key} {value}", &shared, "a killed run would leave these keys"),
        ("SET a:{kye} 1", "value_bytes = 1", "there is no {kye}"),
        ("HSET {bucket} {key} 1", "value_bytes = 1", "`buckets` need each other"),
        ("SET a b", "value_bytes = 1", "must write an item"),
    ] {
        let spec = spec("keyspace", "sizes = [9]", &[&variant(template, more)]);
        assert_says(&sandbox.refusal(&spec), &[cause]);
    }
}

#[test]
#[ignore = "needs Redis"]
fn the_most_that_fit_need_no_target_unless_an_encoding_is_still_to_change() {
    let sandbox = Sandbox::new();
    let top = "sizes = ['40k']\nkeys = { source = 'sequential', universe = '2^32' }\n\
               goal = { maximize = 'n', require.live_bytes.max = '50 MB' }";
    sandbox.run(&spec("keyspace", top, &[&variant(SHAPES[0][0], "value_bytes = 32")]));
    let answer = sandbox.read("reports/latest/t/answer.json");
    let digits = answer.split('≈').nth(1).unwrap().split(' ').next().unwrap().replace(',', "");
    let mut server = Shared::of("redis-server", &sandbox);
    let [_, settled] = scripted(&mut server, SHAPES[0], digits.parse().unwrap(), 1);
    assert!((45e6..50e6).contains(&settled), "{settled}: {answer}");

    sandbox.write("t.toml", spec("keyspace", top, &[&variant(SHAPES[2][0], "buckets = 1024")]));
    assert_says(&sandbox.exits(1, "run t.toml").err, &["hash-max-listpack-entries", "`target`"]);
}

#[test]
#[ignore = "needs Redis"]
fn a_footprint_has_the_holes_that_buckets_leave_as_they_grow_together() {
    let (sandbox, target) = (Sandbox::new(), 1_500_000);
    let top =
        "sizes = ['100k']\ntarget = '1.5M'\nkeys = { source = 'sequential', universe = '2^32' }";
    sandbox.run(&spec("keyspace", top, &[&variant(SHAPES[2][0], "buckets = '15k'")]));
    let rows = sandbox.rows("reports/latest/t/timings.csv");
    let most = rows.find("redis", target, "footprint_bytes", "fit").high.unwrap();
    let mut server = Shared::of("redis-server", &sandbox);
    let [live, _] = scripted(&mut server, [SHAPES[2][0], SHAPES[2][1], "'PING'"], target, 15_000);
    let rss = server.ask::<redis::InfoDict>("INFO memory").get::<f64>("used_memory_rss").unwrap();
    assert!(1.3 * live < rss && rss < most && most < 1.6 * rss, "{live}, {rss} and {most}");
}

/// Returns the advised `maxmemory`, and the containers with and without persistence, in bytes.
fn get_advised_limits(top: &str, params: &str) -> [f64; 3] {
    let sandbox = Sandbox::new();
    sandbox.run(&spec("keyspace", top, &[&format!("use = 'redis', params = {{ {params} }}")]));
    let answer = sandbox.read("reports/latest/t/answer.json");
    let pattern = regex_lite::Regex::new(
        r"maxmemory (\w+) in a container of (.+?) with snapshots or AOF \((.+?) with both off",
    )
    .unwrap();
    let limits = pattern.captures(&answer).expect(&answer).extract().1;
    limits.map(|limit| limit.replace("mb", "MiB").parse::<bytesize::ByteSize>().unwrap().0 as f64)
}

fn get_info(server: &mut Shared, field: &str) -> f64 {
    server.ask::<redis::InfoDict>("INFO").get(field).unwrap()
}

fn run_script(server: &mut Shared, n: u64, commands: &str) {
    for start in (0..n).step_by(1000) {
        let script = format!("for i = {start}, {} do {commands} end", n.min(start + 1000) - 1);
        redis::cmd("EVAL").arg((script, 0)).exec(&mut server.connection).unwrap();
    }
}

#[test]
#[ignore = "needs Redis"]
fn nothing_is_evicted_at_the_advised_maxmemory_and_the_container_covers_a_snapshot() {
    const N: u64 = 1_060_000;
    let top = format!(
        "target = {N}\neffort = '300k'\nkeys = {{ source = 'sequential', universe = '2^32' }}"
    );
    let [maxmemory, container, without_persistence] =
        get_advised_limits(&top, "commands = ['SET seen:{key} 1']");
    let sandbox = Sandbox::new();
    let mut server = Shared::of("redis-server", &sandbox);
    server.ask::<()>(&format!("CONFIG SET maxmemory {maxmemory} maxmemory-policy allkeys-lru"));
    run_script(&mut server, N, "redis.call('SET', 'seen:' .. i, 1)");
    assert_eq!(get_info(&mut server, "evicted_keys"), 0.0);
    let rss = get_info(&mut server, "used_memory_rss");
    assert!((rss..1.5 * rss).contains(&without_persistence), "{rss} and {without_persistence}");

    // The delay keeps the fork alive while every key is overwritten.
    server.ask::<()>("CONFIG SET rdb-key-save-delay 1000");
    server.ask::<()>("BGSAVE");
    run_script(&mut server, N, "redis.call('SET', 'seen:' .. i, 2)");
    crate::faults::wait_until(|| get_info(&mut server, "current_cow_peak") > rss / 4.0);
    let total_bytes =
        get_info(&mut server, "used_memory_rss") + get_info(&mut server, "current_cow_peak");
    // This also ends the fork.
    server.ask::<()>("FLUSHALL");
    assert!(
        without_persistence < total_bytes && total_bytes < container,
        "{total_bytes} and {container}"
    );
}

#[test]
#[ignore = "needs Redis"]
fn the_container_just_past_a_resize_stays_close_to_maxmemory() {
    let top = "target = 8425341\nkeys = { source = 'sequential', universe = '2^32' }";
    let [maxmemory, _, container] = get_advised_limits(top, "commands = ['SET k{key} x']");
    assert!((maxmemory..1.4 * maxmemory).contains(&container), "{maxmemory} and {container}");
}

#[test]
#[ignore = "needs Redis"]
fn buckets_of_a_bounded_size_are_not_scaled_up_with_their_items() {
    for (commands, load, script) in [
        ("['PFADD uv:{bucket} {key}']", 4000, "redis.call('PFADD', 'uv:' .. i % 1000, i)"),
        (
            "['LPUSH l:{bucket} {value}', 'LTRIM l:{bucket} 0 99']",
            200,
            "redis.call('LPUSH', 'l:' .. i % 1000, string.rep('v', 32)); redis.call('LTRIM', 'l:' .. i % 1000, 0, 99)",
        ),
    ] {
        let sandbox = Sandbox::new();
        let variant =
            format!("use = 'redis', params = {{ commands = {commands}, buckets = 1000 }}");
        let rows = sandbox.run(&spec("keyspace", "target = '1B'\neffort = '100k'", &[&variant]));
        let mut server = Shared::of("redis-server", &sandbox);
        let initial_bytes = get_info(&mut server, "used_memory");
        run_script(&mut server, 1000 * load, script);
        let real_bytes = get_info(&mut server, "used_memory") - initial_bytes;
        let timings = sandbox.rows("reports/latest/t/timings.csv");
        let live = rows.find("redis", 1_000_000_000, "live_bytes", "fit");
        let footprint = timings.find("redis", 1_000_000_000, "footprint_bytes", "fit");
        assert_close(live.value.unwrap(), real_bytes, 0.15);
        assert!(
            live.high.unwrap() < 1.5 * real_bytes
                && footprint.high.unwrap() < 2.0 * get_info(&mut server, "used_memory_rss"),
            "{live:?} {footprint:?}"
        );
    }
}
