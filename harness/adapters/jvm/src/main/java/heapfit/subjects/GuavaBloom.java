package heapfit.subjects;

import com.google.common.hash.BloomFilter;
import com.google.common.hash.Funnel;
import heapfit.Key;
import heapfit.Setup;
import heapfit.Subject;

/** Guava's filter. It takes no seed, so the seed is hashed with each key. */
public final class GuavaBloom implements Subject {
  private final BloomFilter<Key> filter;

  public GuavaBloom(Setup setup) {
    long seed = setup.seed();
    Funnel<Key> funnel = (key, sink) -> sink.putLong(seed).putBytes(key.bytes());
    filter = BloomFilter.create(funnel, setup.n(), setup.number("fp"));
  }

  @Override
  public void add(Key key) {
    filter.put(key);
  }

  @Override
  public boolean contains(Key key) {
    return filter.mightContain(key);
  }
}
