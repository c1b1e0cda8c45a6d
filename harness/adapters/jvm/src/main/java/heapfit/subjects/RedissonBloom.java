package heapfit.subjects;

import heapfit.Key;
import heapfit.Setup;
import heapfit.Subject;
import java.util.List;
import org.redisson.Redisson;
import org.redisson.api.RBloomFilter;
import org.redisson.api.RedissonClient;
import org.redisson.client.codec.StringCodec;
import org.redisson.config.Config;

/** Redisson's filter. It takes no seed, so the seed is hashed with each key. */
public final class RedissonBloom implements Subject {
  /** A client takes far longer to start than a filter, so all filters share one. */
  private static RedissonClient client;

  private final RBloomFilter<String> filter;
  private final String seed;

  public RedissonBloom(Setup setup) {
    if (client == null) {
      client = connect(Login.of(setup));
    }
    seed = Long.toHexString(setup.seed());
    filter = client.getBloomFilter(setup.option("key"), StringCodec.INSTANCE);
    if (!filter.tryInit(setup.n(), setup.number("fp"))) {
      throw new IllegalStateException("the filter's key is in use");
    }
  }

  private static RedissonClient connect(Login login) {
    Config config = new Config().setThreads(1).setNettyThreads(2);
    String host = login.host().contains(":") ? "[" + login.host() + "]" : login.host();
    config
        .useSingleServer()
        .setAddress("redis://" + host + ":" + login.port())
        .setDatabase(login.database())
        .setUsername(login.user())
        .setPassword(login.password())
        .setTimeout(Login.TIMEOUT_MILLIS)
        .setConnectionMinimumIdleSize(1);
    return Redisson.create(config);
  }

  private List<String> texts(List<Key> keys) {
    return keys.stream().map(key -> seed + key.text()).toList();
  }

  @Override
  public void addAll(List<Key> keys) {
    filter.add(texts(keys));
  }

  @Override
  public long countContained(List<Key> keys) {
    return filter.contains(texts(keys));
  }
}
