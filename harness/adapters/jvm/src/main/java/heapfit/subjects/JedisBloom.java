package heapfit.subjects;

import heapfit.Key;
import heapfit.Setup;
import heapfit.Subject;
import java.util.List;
import redis.clients.jedis.DefaultJedisClientConfig;
import redis.clients.jedis.RedisClient;
import redis.clients.jedis.bloom.BFReserveParams;

/** A server's own filter, through the BF commands. */
public final class JedisBloom implements Subject {
  private final RedisClient client;
  private final String name;

  public JedisBloom(Setup setup) {
    Login login = Login.of(setup);
    var config =
        DefaultJedisClientConfig.builder()
            .database(login.database())
            .user(login.user())
            .password(login.password())
            .timeoutMillis(Login.TIMEOUT_MILLIS)
            .build();
    client =
        RedisClient.builder().hostAndPort(login.host(), login.port()).clientConfig(config).build();
    name = setup.option("key");
    client.bfReserve(
        name, setup.number("fp"), setup.n(), BFReserveParams.reserveParams().nonScaling());
  }

  private static String[] texts(List<Key> keys) {
    return keys.stream().map(Key::text).toArray(String[]::new);
  }

  @Override
  public void addAll(List<Key> keys) {
    client.bfMAdd(name, texts(keys));
  }

  @Override
  public long countContained(List<Key> keys) {
    return client.bfMExists(name, texts(keys)).stream().filter(Boolean::booleanValue).count();
  }

  @Override
  public void close() {
    client.close();
  }
}
