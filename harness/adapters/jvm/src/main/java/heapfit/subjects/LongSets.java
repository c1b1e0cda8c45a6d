package heapfit.subjects;

import heapfit.Key;
import heapfit.Setup;
import heapfit.Subject;
import it.unimi.dsi.fastutil.longs.LongOpenHashSet;
import java.nio.ByteBuffer;
import java.security.NoSuchAlgorithmException;
import java.util.Arrays;

/** One or two primitive sets, of integer keys or of the halves of a text's 128-bit hash. */
public final class LongSets implements Subject {
  private final LongOpenHashSet[] sets;
  private final Hash128 hash128;

  public LongSets(Setup setup) throws NoSuchAlgorithmException {
    sets = new LongOpenHashSet[(int) setup.number("sets")];
    Arrays.setAll(sets, i -> new LongOpenHashSet());
    hash128 = new Hash128(setup.seed());
  }

  private long[] fingerprints(Key key) {
    if (!key.isText()) {
      return new long[] {key.integer(), key.integer()};
    }
    ByteBuffer hash = ByteBuffer.wrap(hash128.of(key));
    return new long[] {hash.getLong(), hash.getLong()};
  }

  @Override
  public void add(Key key) {
    long[] fingerprints = fingerprints(key);
    for (int i = 0; i < sets.length; i++) {
      sets[i].add(fingerprints[i]);
    }
  }

  @Override
  public boolean contains(Key key) {
    long[] fingerprints = fingerprints(key);
    return sets[0].contains(fingerprints[0])
        && (sets.length == 1 || sets[1].contains(fingerprints[1]));
  }
}
