//! Redis's subjects, against servers that these tests start.

use std::net::TcpListener;

use std::process::{Child, Command, Stdio};
use std::time::Duration;

use redis::{Connection, FromRedisValue};

use super::{assert_agree, spec};
use crate::common::{Sandbox, assert_close, assert_says};

const PASSWORD: &str = "hunter2secret";

/// Runs `spec`, and gives all that it printed, none of which may be the password.
fn run_discreetly(sandbox: &Sandbox, code: i32, spec: &str) -> String {
    sandbox.write("t.toml", spec);
    let said = sandbox.exits(code, "run t.toml");
    let said = said.out + &said.err;
    assert!(!said.contains(PASSWORD), "{said}");
    if code != 2 {
        sandbox.assert_never_stored(PASSWORD);
    }
    said
}

#[test]
fn a_password_reaches_no_error_label_record_or_report() {
    let sandbox = Sandbox::new();
    // Nothing listens on a socket that does not exist.
    let url =
        |db: u8| format!("'unix://{}?pass={PASSWORD}&db={db}'", sandbox.path("none").display());
    let set = format!("use = 'redis-set', params.url = [{}, {}]", url(1), url(2));
    let said = run_discreetly(&sandbox, 1, &spec("membership", "sizes = [9]", &[&set]));
    assert_says(&said, &["cannot use unix://", "pass=***&db=2"]);
    run_discreetly(&sandbox, 2, &spec("membership", "sizes = [9]", &[&format!("{set}, typo = 1")]));
    run_discreetly(&sandbox, 2, &spec("membership", "sizes = [9]", &[&format!("{set} =")]));
    let cache = format!("use = 'redis-lru', params.url = {}", url(0));
    let said = run_discreetly(&sandbox, 2, &spec("cache", "sizes = [5000]", &[&cache]));
    assert_says(&said, &["only on a private one"]);
}

#[test]
fn a_missing_server_and_an_impossible_bitmap_are_explained() {
    let sandbox = Sandbox::new();
    let missing =
        spec("membership", "sizes = [9]", &["use = 'redis-set', params.server = ['./no']"]);
    assert_says(&run_discreetly(&sandbox, 1, &missing), &["cannot start `./no`", "`url`"]);
    let top = "sizes = [9]\nkeys = { source = 'ids', universe = '2^33' }";
    assert_says(
        &sandbox.refusal(&spec("membership", top, &["use = 'redis-bitmap'"])),
        &["2^32 bits"],
    );
}

/// A server with a password and one key, as somebody else might have.
pub struct Shared {
    server: Child,
    pub url: String,
    pub connection: Connection,
}

impl Shared {
    fn start(sandbox: &Sandbox) -> Self {
        Self::of("redis-server", sandbox)
    }

    pub fn of(program: &str, sandbox: &Sandbox) -> Self {
        let port =
            TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port().to_string();
        let mut command = Command::new(program);
        command.args([
            "--bind",
            "127.0.0.1",
            "--port",
            &port,
            "--requirepass",
            PASSWORD,
            "--save",
            "",
        ]);
        let server = command.current_dir(sandbox.path("")).stdout(Stdio::null()).spawn().unwrap();
        let url = format!("redis://:{PASSWORD}@127.0.0.1:{port}/3");
        let connection = wait_until(|| redis::Client::open(&*url).unwrap().get_connection().ok());
        let mut shared = Self { server, url, connection };
        shared.ask::<()>("SET theirs precious");
        shared
    }

    pub fn ask<T: FromRedisValue>(&mut self, command: &str) -> T {
        redis::Cmd::new()
            .arg(command.split(' ').collect::<Vec<_>>())
            .query(&mut self.connection)
            .unwrap()
    }

    fn spec(&self, top: &str, names: &[&str]) -> String {
        let variants: Vec<String> = names
            .iter()
            .map(|name| format!("use = '{name}', params.url = '{}'", self.url))
            .collect();
        spec("membership", top, &variants.iter().map(|variant| &**variant).collect::<Vec<_>>())
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        self.server.kill().and_then(|()| self.server.wait()).unwrap();
    }
}

fn wait_until<T>(mut attempt: impl FnMut() -> Option<T>) -> T {
    let attempts = (0..3000).inspect(|_| std::thread::sleep(Duration::from_millis(10)));
    attempts.filter_map(|_| attempt()).next().unwrap()
}

#[test]
#[ignore = "needs Redis and Java"]
fn a_shared_server_is_left_as_it_was() {
    let sandbox = Sandbox::new();
    let mut shared = Shared::start(&sandbox);
    let top =
        "sizes = [5000]\nkeys = { source = 'ids', universe = '8M' }\nworkload.max_probes = '20k'";
    run_discreetly(
        &sandbox,
        0,
        &shared.spec(top, &["redis-set", "redis-bitmap", "redisson-bloom"]),
    );
    let rows = sandbox.rows("reports/latest/t/results.csv");
    assert_eq!(rows.find("redis-bitmap", 5000, "live_bytes", "measured").verdict, "agree");
    assert_close(rows.measured("redisson-bloom", 5000, "fp_rate"), 0.012, 0.3);
    assert_eq!(shared.ask::<Vec<String>>("KEYS *"), ["theirs"]);
    let commands: String = shared.ask("INFO commandstats");
    assert!(
        commands.contains("sadd") && !commands.contains("flush") && !commands.contains("config")
    );

    shared.ask::<()>("CONFIG SET maxmemory 20mb");
    let said = run_discreetly(&sandbox, 1, &shared.spec("sizes = ['1M']", &["redis-set"]));
    assert_says(&said, &["below its maxmemory"]);
    shared.url = shared.url.replace(PASSWORD, &format!("not{PASSWORD}"));
    assert_says(&run_discreetly(&sandbox, 1, &shared.spec(top, &["redis-set"])), &["WRONGPASS"]);
}

#[test]
#[ignore = "needs Redis"]
fn cells_of_any_run_take_turns_so_that_none_evicts_or_weighs_another() {
    let sandbox = Sandbox::new();
    let mut shared = Shared::start(&sandbox);
    (0..5000).for_each(|i| shared.ask::<()>(&format!("SET theirs:{i} {}", "x".repeat(100))));
    shared.ask::<()>("CONFIG SET maxmemory 32mb maxmemory-policy allkeys-lru");
    let variant = |name: u8| {
        format!(
            "use = 'redis-set', name = '{name}', params.url = '{}'",
            shared.url.replace("/3", &format!("/{name}"))
        )
    };
    let top = "sizes = ['200k']\nworkload.max_probes = 1000";
    sandbox.write(
        "t.toml",
        spec("membership", top, &[&variant(1), &variant(2), &variant(3), &variant(4)]),
    );
    std::thread::scope(|scope| {
        for shard in 1..=2 {
            let sandbox = &sandbox;
            scope.spawn(move || sandbox.exits(0, &format!("run t.toml --jobs 2 --shard {shard}/2 --results s{shard} --reports r{shard}")));
        }
    });
    assert_eq!(shared.ask::<u64>("DBSIZE"), 5001);
    sandbox.exits(0, "merge s1 s2");
    sandbox.exits(0, "report");
    let rows = sandbox.rows("reports/latest/t/results.csv");
    let bytes = ["1", "2", "3", "4"].map(|name| rows.measured(name, 200_000, "live_bytes"));
    bytes.iter().for_each(|&each| assert_close(each, bytes[0], 0.02));
}

#[test]
fn a_bloom_filters_bytes_are_rounded_and_it_is_split_past_its_largest_capacity() {
    let model = |n: u64| {
        super::expected(
            "membership",
            "redis-bloom",
            n,
            heapfit::keys::KeySource::U64,
            serde_json::json!({ "fp": 0.01 }),
        )
    };
    assert_eq!(model(500_000_000).expects["live_bytes"].value(), 671_088_640.0);
    assert_says(&model((1 << 30) + 1).notes[0], &["Split the keys by hash among 10 filters"]);
}

#[test]
#[ignore = "needs Redis"]
fn the_keys_of_a_killed_run_expire() {
    let sandbox = Sandbox::new();
    let mut shared = Shared::start(&sandbox);
    sandbox.write("t.toml", shared.spec("sizes = ['50M']", &["redis-set"]));
    let mut run = sandbox.command("run t.toml").stderr(Stdio::null()).spawn().unwrap();
    let key = wait_until(|| {
        let key = shared.ask::<Vec<String>>("KEYS heapfit:*").pop()?;
        (shared.ask::<u64>(&format!("SCARD {key}")) > 10_000).then_some(key)
    });
    run.kill().and_then(|()| run.wait()).unwrap();
    assert!((1..=300).contains(&shared.ask::<i64>(&format!("TTL {key}"))));
    assert_eq!(shared.ask::<i64>("TTL theirs"), -1);
}

#[test]
#[ignore = "needs Redis"]
fn a_sets_bytes_are_those_of_a_plain_count_once_it_has_rehashed() {
    // The last key starts a rehash, and the results folder is too deep for a socket's path.
    let (sandbox, n, deep) = (Sandbox::new(), 65_537, "d".repeat(120));
    let top = format!("sizes = [{n}]\nkeys.source = 'sha256-hex'\nworkload.max_probes = 1000");
    sandbox.write("t.toml", spec("membership", &top, &["use = 'redis-set'"]));
    sandbox.exits(0, &format!("run t.toml --results {deep}"));
    let rows = sandbox.rows("reports/latest/t/results.csv");

    let mut shared = Shared::start(&sandbox);
    let script = format!(
        "for i = 1, {n} do redis.call('SADD', 's', string.format('x%063d', i)) end
         for i = 1, {n} do redis.call('SISMEMBER', 's', 'x') end
         local function used() return string.match(redis.call('INFO', 'memory'), 'used_memory:(%d+)') end
         -- A command's first use allocates its statistics.
         used() redis.call('DEL', 'none')
         local full = used() redis.call('DEL', 's') return full - used()"
    );
    let freed: f64 = redis::cmd("EVAL").arg((script, 0)).query(&mut shared.connection).unwrap();
    assert_close(rows.measured("redis-set", n, "live_bytes"), freed, 0.005);
    assert_close(rows.measured("redis-set", n, "peak_bytes") - freed, 8.0 * 65_536.0, 0.1);

    // Advice has a formula of Redis 7.0's, which later servers stay below.
    let advice = sandbox
        .exits(0, &format!("advise --keys {n} --key-bytes 64 --runtime redis --format csv"))
        .out;
    let set = Vec::from_iter(advice.lines().nth(1).unwrap().split(','));
    assert_eq!(set[0], "redis-set");
    assert!((0.995..1.6).contains(&(set[2].parse::<f64>().unwrap() / freed)), "{advice}");
}

#[test]
#[ignore = "needs Redis, kvrocks and Java"]
fn bloom_commands_work_where_a_server_has_them() {
    let (sandbox, top) = (Sandbox::new(), "sizes = [2000]\nworkload.max_probes = '60k'");
    for name in ["redis-bloom", "jedis-bloom"] {
        let plain = spec("membership", top, &[&format!("use = '{name}'")]);
        assert_says(&run_discreetly(&sandbox, 1, &plain), &["has no BF.* commands"]);
        let variant = format!("use = '{name}', params = {{ fp = 0.05, server = ['kvrocks'] }}");
        let rows = sandbox.run(&spec("membership", top, &[&variant]));
        assert_agree(&rows, &["fp_rate", "false_negatives"]);
        assert!(rows.measured(name, 2000, "fp_rate") > 0.0);
        assert!(rows.0.iter().all(|row| row.metric != "live_bytes"));
        assert_says(&sandbox.read("results/latest/t.jsonl"), &["keeps its data on disk"]);
    }
}

#[test]
#[ignore = "needs Redis"]
fn caches_hold_their_capacity_and_lfu_outlasts_a_scan() {
    let variants = ["use = 'redis-lru'", "use = 'redis-lfu'"];
    // With uniform requests, any policy hits as often as the share of the keys that it holds.
    let top =
        "sizes = [5000]\nkeys = { distinct = '20k', exponent = 0 }\nworkload.requests = '200k'";
    let rows = Sandbox::new().run(&spec("cache", top, &variants));
    for name in ["redis-lru", "redis-lfu"] {
        assert_close(rows.measured(name, 5000, "hit_rate"), 0.25, 0.03);
    }
    let top = "sizes = [5000]\nkeys.source = 'u64'\nworkload = { rounds = 100, scan = '50k' }";
    let rows = Sandbox::new().run(&spec("cache", top, &variants));
    let [lru, lfu] = ["redis-lru", "redis-lfu"].map(|name| rows.measured(name, 5000, "survivors"));
    assert!(lru < 25.0 && lfu > 450.0, "{lru} and {lfu} of 500");
}

#[test]
#[ignore = "needs Redis"]
fn redis_lru_is_close_to_exact_lru_by_default() {
    let top =
        "sizes = ['10k']\nkeys = { distinct = '100k', exponent = 0.9 }\nworkload.requests = '100k'";
    let rows = Sandbox::new().run(&spec(
        "cache",
        top,
        &["use = 'redis-lru'", "use = 'lru'", "use = 'fifo'"],
    ));
    let [redis, lru, fifo] =
        ["redis-lru", "lru", "fifo"].map(|name| rows.measured(name, 10_000, "hit_rate"));
    assert!((redis - lru).abs() < 0.25 * (lru - fifo), "{redis}, {lru} and {fifo}");
}

#[test]
#[ignore = "needs Redis"]
fn a_server_takes_writes_at_the_advised_maxmemory_though_less_is_resident() {
    let sandbox = Sandbox::new();
    // 64 MiB and a header take a block of 80 MiB, whose end is never touched.
    let top = "sizes = ['30k']\ntarget = '1M'\nkeys = { source = 'ids', universe = '2^29' }";
    sandbox.run(&spec("membership", top, &["use = 'redis-bitmap'"]));
    let answer = sandbox.read("reports/latest/t/answer.json");
    let advice =
        regex_lite::Regex::new(r"Set maxmemory (\d+)mb in a container of (\d+) MiB").unwrap();
    let [cap, container] = advice.captures(&answer).expect(&answer).extract().1;
    let [cap, container] = [cap, container].map(|size| size.parse::<u64>().unwrap());
    let mut server = Shared::start(&sandbox);
    server.ask::<()>(&format!("SETBIT ids {} 1", (1 << 29) - 1));
    let mut takes_writes = |mebibytes: u64| {
        server.ask::<()>(&format!("CONFIG SET maxmemory {mebibytes}mb"));
        redis::cmd("SETBIT").arg(("ids", 7, 1)).exec(&mut server.connection).is_ok()
    };
    assert_eq!([cap, cap * 9 / 10].map(&mut takes_writes), [true, false], "{answer}");
    let rss = server.ask::<redis::InfoDict>("INFO memory").get::<u64>("used_memory_rss").unwrap();
    assert!(rss < container << 20 && cap < container, "{answer}");
}
