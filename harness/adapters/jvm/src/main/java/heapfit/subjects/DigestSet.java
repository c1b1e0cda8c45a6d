package heapfit.subjects;

import heapfit.Key;
import heapfit.Subject;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HashSet;
import java.util.Set;

/** The SHA-256 digest of each key, as an object of four longs. */
public final class DigestSet implements Subject {
  private record Digest(long a, long b, long c, long d) {}

  private final Set<Digest> digests = new HashSet<>();
  private final MessageDigest sha256;

  public DigestSet() throws NoSuchAlgorithmException {
    sha256 = MessageDigest.getInstance("SHA-256");
  }

  private Digest digest(Key key) {
    ByteBuffer words = ByteBuffer.wrap(sha256.digest(key.bytes()));
    return new Digest(words.getLong(), words.getLong(), words.getLong(), words.getLong());
  }

  @Override
  public void add(Key key) {
    digests.add(digest(key));
  }

  @Override
  public void remove(Key key) {
    digests.remove(digest(key));
  }

  @Override
  public boolean contains(Key key) {
    return digests.contains(digest(key));
  }
}
