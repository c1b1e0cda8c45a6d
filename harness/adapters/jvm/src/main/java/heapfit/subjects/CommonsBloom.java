package heapfit.subjects;

import heapfit.Key;
import heapfit.Setup;
import heapfit.Subject;
import java.security.NoSuchAlgorithmException;
import org.apache.commons.collections4.bloomfilter.EnhancedDoubleHasher;
import org.apache.commons.collections4.bloomfilter.Hasher;
import org.apache.commons.collections4.bloomfilter.Shape;
import org.apache.commons.collections4.bloomfilter.SimpleBloomFilter;

/** Commons Collections' filter, which leaves hashing to its caller. */
public final class CommonsBloom implements Subject {
  private final SimpleBloomFilter filter;
  private final Hash128 hash128;

  public CommonsBloom(Setup setup) throws NoSuchAlgorithmException {
    filter = new SimpleBloomFilter(Shape.fromNP(Math.toIntExact(setup.n()), setup.number("fp")));
    hash128 = new Hash128(setup.seed());
  }

  private Hasher hasher(Key key) {
    return new EnhancedDoubleHasher(hash128.of(key));
  }

  @Override
  public void add(Key key) {
    filter.merge(hasher(key));
  }

  @Override
  public boolean contains(Key key) {
    return filter.contains(hasher(key));
  }
}
