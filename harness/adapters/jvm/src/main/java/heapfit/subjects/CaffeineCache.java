package heapfit.subjects;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import heapfit.Key;
import heapfit.Setup;
import heapfit.Subject;

/** Caffeine, evicting on the caller's thread so that it never runs over its capacity. */
public final class CaffeineCache implements Subject {
  private final Cache<Object, Long> cache;
  /** Past the boxes that Long shares, so that each entry has a value of its own. */
  private long nextValue = 1000;

  public CaffeineCache(Setup setup) {
    cache = Caffeine.newBuilder().maximumSize(setup.n()).executor(Runnable::run).build();
  }

  private static Object boxed(Key key) {
    return key.isText() ? key.text() : (Object) key.integer();
  }

  @Override
  public boolean request(Key key) {
    Object boxed = boxed(key);
    boolean hit = cache.getIfPresent(boxed) != null;
    if (!hit) {
      cache.put(boxed, nextValue++);
    }
    return hit;
  }

  @Override
  public boolean contains(Key key) {
    return cache.policy().getIfPresentQuietly(boxed(key)) != null;
  }
}
