<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>pier</groupId>
  <artifactId>kotlin-client</artifactId>
  <version>1</version>

  <!-- Give the SDK's release as -Dsdk, and the folder to build in as -Dout. -->
  <dependencies>
    <dependency>
      <groupId>com.agentclientprotocol</groupId>
      <artifactId>acp-jvm</artifactId>
      <version>${sdk}</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-nop</artifactId>
      <version>2.0.16</version>
    </dependency>
  </dependencies>

  <build>
    <directory>${out}</directory>
    <sourceDirectory>src</sourceDirectory>
    <plugins>
      <plugin>
        <groupId>org.jetbrains.kotlin</groupId>
        <artifactId>kotlin-maven-plugin</artifactId>
        <version>2.2.20</version>
      </plugin>
    </plugins>
  </build>
</project>
